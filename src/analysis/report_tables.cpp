#include "analysis/report_tables.hpp"

#include <fmt/core.h>

#include "analysis/table_of.hpp"

namespace pushpop::analysis {
namespace {

template <typename Row>
void add_name_columns(TableOf<Row>& table) {
  table.add({"name"}, [](const Row& row) { return row.name; });
  table.add({"domain"}, [](const Row& row) { return row.domain; });
}

template <typename Row>
void add_totals_columns(TableOf<Row>& table) {
  const auto unfinished = [](const Row& row) { return row.unfinished; };
  const auto clipped = [](const Row& row) { return row.clipped; };
  const auto is_partial = [](const Row& row) { return row.unfinished + row.clipped > 0; };
  table.add({"count", "Count", Unit::count}, [](const Row& row) { return row.count; });
  table.add({"unfinished", table.heading_if_any("Unfinished", unfinished), Unit::count},
            unfinished);
  table.add({"clipped", table.heading_if_any("Clipped", clipped), Unit::count}, clipped);
  table.add({"partial_ns", table.heading_if_any("Partial", is_partial), Unit::nanoseconds},
            [](const Row& row) { return Total{row.partial_ns}; });
  table.add({"total_ns", "Total", Unit::nanoseconds},
            [](const Row& row) { return Total{row.total_ns}; });
  table.add({"self_ns", "Self", Unit::nanoseconds},
            [](const Row& row) { return Total{row.self_ns}; });
}

template <typename Row>
void add_thread_columns(TableOf<Row>& table) {
  const auto process = [](const Row& row) -> const trace::Process& { return *row.thread->process; };
  const auto on_other_host = [&](const Row& row) {
    return process(row).host != process(table.rows().front()).host;
  };
  const auto has_rank = [=](const Row& row) { return process(row).rank.has_value(); };
  const auto has_name = [](const Row& row) { return !row.thread->name.empty(); };
  table.add({"host", table.heading_if_any("Host", on_other_host)},
            [=](const Row& row) { return process(row).host; });
  table.add({"rank", table.heading_if_any("Rank", has_rank)}, [=](const Row& row) {
    return cell_if(has_rank(row), std::int64_t(process(row).rank.value_or(0)));
  });
  table.add({"pid", "PID"}, [=](const Row& row) { return std::int64_t(process(row).pid); });
  table.add({"tid", "TID"}, [](const Row& row) { return std::int64_t(row.thread->tid); });
  table.add({"thread_name", table.heading_if_any("Thread", has_name)},
            [](const Row& row) { return row.thread->name; });
}

/// Indents by depth, up to a point: recursion can go thousands deep.
std::string indented_name(const CallNode& node) {
  constexpr std::uint32_t deepest_drawn = 40;
  std::string text(2 * std::min(node.depth, deepest_drawn), ' ');
  if (node.depth > deepest_drawn) text += fmt::format("[{}] ", node.depth);
  return text + qualified_name(node.domain, node.name);
}

}  // namespace

Table summary_table(Summary summary) {
  TableOf<SummaryRow> table(std::move(summary.rows));
  add_name_columns(table);
  table.add({"style"}, [](const SummaryRow& row) { return std::string(style_name(row.style)); });
  add_totals_columns(table);
  const auto add_statistic = [&](const char* key, const char* heading, auto member) {
    table.add({key, heading, Unit::nanoseconds},
              [member](const SummaryRow& row) { return cell_if(row.count > 0, row.*member); });
  };
  add_statistic("mean_ns", "Mean", &SummaryRow::mean_ns);
  add_statistic("median_ns", "Median", &SummaryRow::median_ns);
  add_statistic("p99_ns", "P99", &SummaryRow::p99_ns);
  add_statistic("min_ns", "Min", &SummaryRow::min_ns);
  add_statistic("max_ns", "Max", &SummaryRow::max_ns);
  add_statistic("p25_ns", "", &SummaryRow::p25_ns);
  add_statistic("p75_ns", "", &SummaryRow::p75_ns);
  add_statistic("stddev_ns", "", &SummaryRow::stddev_ns);
  table.add({"", "Range"},
            [](const SummaryRow& row) { return row_title(row.domain, row.name, row.style); });
  return std::move(table).finish(std::move(summary.anomalies));
}

Table call_tree_table(CallTree tree, bool per_thread) {
  TableOf<CallNode> table(std::move(tree.nodes));
  add_name_columns(table);
  table.add({"depth"}, [](const CallNode& node) { return std::int64_t(node.depth); });
  table.add({"id"}, [first = table.rows().data()](const CallNode& node) { return &node - first; });
  table.add({"parent"}, [](const CallNode& node) {
    return cell_if(node.parent != CallNode::no_parent, std::int64_t(node.parent));
  });
  if (per_thread) add_thread_columns(table);
  add_totals_columns(table);
  table.add({"", "Range"}, indented_name);
  return std::move(table).finish(std::move(tree.anomalies));
}

}  // namespace pushpop::analysis
