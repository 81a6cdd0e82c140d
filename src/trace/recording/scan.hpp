#pragma once

#include <functional>
#include <vector>

#include "trace/recording/part_decoder.hpp"

namespace pushpop::trace {

/// Runs a scan over the parts, and adds the anomalies found in them. `progress` may be empty.
void scan_parts(const std::vector<Part>& parts, const Scan& scan, const DecodeOptions& options,
                const std::function<void(double)>& progress, Anomalies& anomalies);

}  // namespace pushpop::trace
