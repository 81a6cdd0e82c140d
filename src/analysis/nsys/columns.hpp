// The columns and number formats that nsys's reports share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/nsys/durations.hpp"
#include "analysis/summary.hpp"
#include "analysis/table_of.hpp"

namespace pushpop::analysis::nsys {

/// With a unit, which people's tables show in each cell, their heading leaves out the "(ns)".
Column column(std::string_view key, Unit unit = Unit::none);
Column tenths_column(std::string_view key, Unit unit = Unit::none);

/// Rounds the double's exact value as SQLite does: halves go up, where printf takes the even digit.
double to_tenths(double value);

std::string style_label(Style style);

/// Adds Avg, Med, Min, Max and StdDev. `Row` is a DurationStatistics.
template <typename Row>
void add_spread_columns(TableOf<Row>& table, const std::string& prefix = "") {
  constexpr Unit ns = Unit::nanoseconds;
  table.add(tenths_column(prefix + "Avg (ns)", ns),
            [](const Row& row) { return to_tenths(row.mean_ns); });
  table.add(tenths_column(prefix + "Med (ns)", ns), [](const Row& row) { return row.median_ns; });
  table.add(column(prefix + "Min (ns)", ns), [](const Row& row) { return row.min_ns; });
  table.add(column(prefix + "Max (ns)", ns), [](const Row& row) { return row.max_ns; });
  table.add(tenths_column(prefix + "StdDev (ns)", ns),
            [](const Row& row) { return to_tenths(row.stddev_ns); });
}

struct ShareRow : DurationStatistics {
  std::string name;
  Style style = Style::push_pop;
};

struct ShareColumns {
  std::string_view count, name;
  bool with_style = false;
};

/// A report that starts with "Time (%)". Rows with equal totals keep their order.
Table share_table(std::vector<ShareRow> rows, const ShareColumns& columns,
                  trace::Anomalies anomalies);

}  // namespace pushpop::analysis::nsys
