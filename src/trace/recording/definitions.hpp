// A process's definitions file, read whole.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "format/entries.hpp"

namespace pushpop::trace {

/// Its text is valid UTF-8 and lives as long as it does.
class Definitions {
 public:
  Definitions() = default;
  Definitions(const Definitions&) = delete;
  Definitions& operator=(const Definitions&) = delete;

  /// Takes the file's bytes after its header. False if some were damaged.
  bool read(std::string bytes);

  /// Empty if the definition is lost.
  std::optional<std::string_view> domain(std::uint64_t id) const;
  std::optional<std::string_view> string(std::uint64_t id) const;
  /// Empty if the category has no name.
  std::string_view category(std::uint32_t domain, std::uint32_t category) const;

  /// The entries of all other kinds, in the file's order and as they are.
  const std::vector<format::Entry>& entries() const { return entries_; }

 private:
  using Table = std::vector<std::string_view>;

  std::string_view valid_text(std::string_view bytes);

  std::string bytes_;
  std::deque<std::string> repaired_;
  Table domains_, strings_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::string_view> categories_;
  std::vector<format::Entry> entries_;
};

}  // namespace pushpop::trace
