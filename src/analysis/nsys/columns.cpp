#include "analysis/nsys/columns.hpp"

#include <algorithm>
#include <cmath>

namespace pushpop::analysis::nsys {

Column column(std::string_view key, Unit unit) {
  const std::string_view heading = unit == Unit::none ? key : key.substr(0, key.find(" ("));
  return {std::string(key), std::string(heading), unit};
}

Column tenths_column(std::string_view key, Unit unit) {
  Column result = column(key, unit);
  result.decimals = 1;
  return result;
}

double to_tenths(double value) {
  // A long double has room for the exact product.
  return double(std::round(10.0L * value)) / 10;
}

std::string style_label(Style style) { return style == Style::push_pop ? "PushPop" : "StartEnd"; }

Table share_table(std::vector<ShareRow> rows, const ShareColumns& columns,
                  trace::Anomalies anomalies) {
  std::stable_sort(rows.begin(), rows.end(),
                   [](const ShareRow& a, const ShareRow& b) { return a.total_ns > b.total_ns; });
  TotalNanos sum_ns = 0;
  for (const ShareRow& row : rows) sum_ns += row.total_ns;

  TableOf<ShareRow> table(std::move(rows));
  table.add(tenths_column("Time (%)", Unit::percent), [sum_ns](const ShareRow& row) {
    return sum_ns > 0 ? Cell(to_tenths(double(row.total_ns) * 100 / double(sum_ns))) : Cell();
  });
  table.add(column("Total Time (ns)", Unit::nanoseconds),
            [](const ShareRow& row) { return Total{row.total_ns}; });
  table.add(column(columns.count, Unit::count), [](const ShareRow& row) { return row.count; });
  add_spread_columns(table);
  if (columns.with_style) {
    table.add(column("Style"), [](const ShareRow& row) { return style_label(row.style); });
  }
  table.add(column(columns.name), [](const ShareRow& row) { return row.name; });
  return std::move(table).finish(std::move(anomalies));
}

}  // namespace pushpop::analysis::nsys
