#include "cli/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/report_tables.hpp"
#include "export/anomalies.hpp"
#include "export/table.hpp"
#include "export/text.hpp"

namespace pushpop::cli {
namespace {

std::string counted(std::uint64_t count, std::string_view one, std::string_view several) {
  return fmt::format("{} {}", exports::format_count(count), count == 1 ? one : several);
}

/// Not the total: a range that never ended has none, and may be the very one that hung.
analysis::TotalNanos weight_of(const analysis::SummaryRow& row) {
  return std::max<analysis::TotalNanos>(row.seen_ns(), row.gpu.busy_ns);
}

void print_largest_rows(analysis::Summary summary, std::size_t most_rows) {
  std::stable_sort(summary.rows.begin(), summary.rows.end(),
                   [](const auto& a, const auto& b) { return weight_of(a) > weight_of(b); });
  const std::size_t left_out = summary.rows.size() - std::min(most_rows, summary.rows.size());
  summary.rows.resize(summary.rows.size() - left_out);

  analysis::Table table = analysis::summary_table(std::move(summary));
  for (analysis::Column& column : table.columns) {
    if (column.key == "mean_ns" || column.key == "min_ns" || column.key == "gpu_span_ns")
      column.heading.clear();
  }
  exports::write_text_table(table, stderr);
  if (left_out > 0) {
    exports::write_text(stderr, "... and " + counted(left_out, "more row", "more rows") + '\n');
  }
}

}  // namespace

bool print_short_summary(const trace::Source& source, std::size_t most_rows) {
  // This runs unasked after every job, so it takes less memory than `stats` may.
  analysis::Summary summary = analysis::summarize(source, {.names = {.max_names = 1 << 15}});
  const trace::Anomalies anomalies = summary.anomalies;
  std::uint64_t ranges = 0;
  for (const auto& row : summary.rows) ranges += row.count + row.unfinished + row.clipped;

  const bool has_events = !summary.rows.empty() || summary.marks > 0;
  if (has_events) {
    exports::write_text(stderr,
                        fmt::format("{} and {} on {} of {}\n", counted(ranges, "range", "ranges"),
                                    counted(summary.marks, "mark", "marks"),
                                    counted(source.threads().size(), "thread", "threads"),
                                    counted(source.processes().size(), "process", "processes")));
  }
  if (!summary.rows.empty()) print_largest_rows(std::move(summary), most_rows);
  exports::print_anomalies(anomalies);
  return has_events;
}

}  // namespace pushpop::cli
