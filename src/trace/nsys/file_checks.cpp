#include "trace/nsys/file_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "trace/error.hpp"
#include "trace/nsys/gpu_tables.hpp"

namespace pushpop::trace::nsys {
namespace {

std::string shell_word(const std::filesystem::path& path) {
  std::string text = path.string();
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) || std::strchr("/._-", c); };
  if (std::all_of(text.begin(), text.end(), is_plain)) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

void check_is_sqlite(const std::filesystem::path& path) {
  constexpr std::string_view magic("SQLite format 3\0", 16);
  std::string start(magic.size(), ' ');
  std::error_code error;
  if (std::filesystem::is_regular_file(path, error)) {
    std::ifstream file(path, std::ios::binary);
    if (!file) error.assign(errno, std::generic_category());
    file.read(start.data(), magic.size());
  }
  if (error) {
    throw Error(
        fmt::format("cannot open '{}': {}. Name a recording's directory or an nsys .sqlite export",
                    path.string(), error.message()));
  }
  if (start == magic) return;
  if (path.extension() == ".nsys-rep" || path.extension() == ".qdrep") {
    const std::string converted =
        shell_word(std::filesystem::path(path).replace_extension(".sqlite"));
    throw Error(fmt::format(
        "'{}' is in Nsight Systems' own format. Convert it, then read the .sqlite file:\n"
        "  nsys export -t sqlite -o {} {}",
        path.string(), converted, shell_word(path)));
  }
  throw Error(fmt::format(
      "'{}' is neither a recording's directory nor an SQLite database. Name a directory made by "
      "`pushpop record`, or a file made by `nsys export -t sqlite`",
      path.string()));
}

}  // namespace

Database open_export(const std::filesystem::path& path) {
  check_is_sqlite(path);
  Database database(path, Database::Access::read);
  bool has_events = false;
  const auto require = [&](std::string_view table, std::initializer_list<const char*> columns) {
    if (!database.has_table(table)) return;
    has_events = true;
    for (const char* column : columns) {
      if (database.has_column(table, column)) continue;
      throw Error(fmt::format(
          "table {} of '{}' has no column {}. Make the file anew with `nsys export -t sqlite`",
          table, path.string(), column));
    }
  };
  require("NVTX_EVENTS", {"start", "end", "eventType", "globalTid"});
  require(call_table, {"start", "end", "globalTid", "nameId"});
  for (const WorkTable& table : work_tables) require(table.name, {"start", "end", "globalPid"});
  // nsys leaves out tables that have no rows, so a capture of nothing has only its metadata.
  if (!has_events && !database.has_table("META_DATA_EXPORT") &&
      !database.has_table("EXPORT_META_DATA")) {
    throw Error(
        fmt::format("'{}' is not an Nsight Systems export: it has no table NVTX_EVENTS, and no "
                    "CUPTI_ACTIVITY_KIND tables. Make one with `nsys export -t sqlite`",
                    path.string()));
  }
  return database;
}

}  // namespace pushpop::trace::nsys
