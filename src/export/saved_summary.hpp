#pragma once

#include <filesystem>

#include "analysis/summary.hpp"

namespace pushpop::exports {

/// Whether the path is a file or pipe to be read as JSON, rather than a recording.
bool is_saved_summary(const std::filesystem::path& path);

/// Reads back the output of `stats --format json`. Its rows have no histograms, and its anomalies
/// no processes. Throws trace::Error.
analysis::Summary read_saved_summary(const std::filesystem::path& path);

}  // namespace pushpop::exports
