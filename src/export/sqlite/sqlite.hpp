#pragma once

#include <filesystem>

#include "trace/source.hpp"

namespace pushpop::exports {

/// Writes Nsight Systems' SQLite schema into a file that is empty or does not exist.
trace::Anomalies write_sqlite(const trace::Source& source, const std::filesystem::path& path);

}  // namespace pushpop::exports
