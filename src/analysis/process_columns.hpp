// The columns that say which process a row is about.
#pragma once

#include "analysis/table_of.hpp"
#include "trace/events.hpp"

namespace pushpop::analysis {

/// `process` gives a row's trace::Process. People see only the columns that tell rows apart.
template <typename Row, typename ProcessOf>
void add_process_columns(TableOf<Row>& table, ProcessOf process) {
  const auto on_other_host = [&](const Row& row) {
    return process(row)->host != process(table.rows().front())->host;
  };
  const auto in_other_process = [&](const Row& row) {
    return process(row) != process(table.rows().front());
  };
  const auto has_rank = [=](const Row& row) { return process(row)->rank.has_value(); };
  table.add({"host", table.heading_if_any("Host", on_other_host)},
            [=](const Row& row) { return process(row)->host; });
  table.add({"rank", table.heading_if_any("Rank", has_rank)}, [=](const Row& row) {
    return cell_if(has_rank(row), std::int64_t{process(row)->rank.value_or(0)});
  });
  table.add({"pid", table.heading_if_any("PID", in_other_process)},
            [=](const Row& row) { return std::int64_t{process(row)->pid}; });
}

}  // namespace pushpop::analysis
