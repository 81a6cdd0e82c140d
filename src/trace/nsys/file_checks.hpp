#pragma once

#include <filesystem>

#include "trace/nsys/database.hpp"

namespace pushpop::trace::nsys {

/// Opens the file for reading, having checked that it is an export with the columns that every
/// release of nsys has written.
Database open_export(const std::filesystem::path& path);

}  // namespace pushpop::trace::nsys
