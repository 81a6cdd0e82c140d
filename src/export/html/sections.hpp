// The data that page/*.js draws. Each function writes a JSON array of at most `most` entries, the
// most important ones, so that the caller can shrink a section until it fits.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "analysis/call_tree.hpp"
#include "analysis/summary.hpp"
#include "export/html/gpu_work.hpp"
#include "export/html/trends.hpp"
#include "export/json.hpp"

namespace pushpop::exports {

/// Cut to a length that a page can show.
std::string page_text(std::string_view text);

/// How much a row or a node matters. One that never ended has no total, and may be the one that
/// hung; one from a CUDA graph has only GPU time.
inline analysis::TotalNanos page_weight(const analysis::RangeTotals& totals) {
  return std::max<analysis::TotalNanos>(totals.seen_ns(), totals.gpu.busy_ns);
}

void write_page_rows(JsonWriter& json, std::size_t most, const analysis::Summary& summary,
                     const Trends& trends);
void write_page_series(JsonWriter& json, std::size_t most, const Survey& survey,
                       const Trends& trends);
/// Parents come before their children.
void write_page_tree(JsonWriter& json, std::size_t most, const analysis::CallTree& tree);
void write_page_gpu_work(JsonWriter& json, std::size_t most, const std::vector<GpuWorkRow>& rows);
void write_page_processes(JsonWriter& json, std::size_t most, const trace::Source& source);
void write_page_anomalies(JsonWriter& json, std::size_t most, const trace::Anomalies& anomalies);

}  // namespace pushpop::exports
