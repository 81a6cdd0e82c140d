#pragma once

#include <filesystem>
#include <memory>

#include "trace/source.hpp"

namespace pushpop::trace {

/// Opens an Nsight Systems SQLite export, read-only. For any other file, throws an Error that says
/// what it lacks or how to convert it.
std::unique_ptr<Source> open_nsys_database(const std::filesystem::path& path,
                                           const OpenOptions& options = {});

}  // namespace pushpop::trace
