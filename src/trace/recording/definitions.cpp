#include "trace/recording/definitions.hpp"

#include "trace/recording/directory.hpp"
#include "trace/text.hpp"

namespace pushpop::trace {
namespace {

std::optional<std::string_view> defined_text(const std::vector<std::string_view>& table,
                                             std::uint64_t id) {
  if (id >= table.size() || table[id].data() == nullptr) return std::nullopt;
  return table[id];
}

}  // namespace

bool Definitions::read(std::string bytes) {
  bytes_ = std::move(bytes);
  const auto put = [this](Table& table, const format::Entry& entry) {
    // Ids are handed out in turn, so a huge one is no true id.
    if (entry.id >= 1U << 22) return;
    if (entry.id >= table.size()) table.resize(entry.id + 1);
    table[entry.id] = valid_text(entry.body);
  };
  return for_each_entry(bytes_, [&](const format::Entry& entry) {
    if (entry.kind == format::EntryKind::domain) {
      put(domains_, entry);
    } else if (entry.kind == format::EntryKind::string) {
      put(strings_, entry);
    } else if (entry.kind == format::EntryKind::category) {
      const auto head = format::load<format::CategoryEntry>(entry.body);
      categories_[{head.domain, head.category}] =
          valid_text(format::after<format::CategoryEntry>(entry.body));
    } else {
      entries_.push_back(entry);
    }
  });
}

std::optional<std::string_view> Definitions::domain(std::uint64_t id) const {
  return id == 0 ? std::string_view("") : defined_text(domains_, id);
}

std::optional<std::string_view> Definitions::string(std::uint64_t id) const {
  return defined_text(strings_, id);
}

std::string_view Definitions::category(std::uint32_t domain, std::uint32_t category) const {
  const auto found = categories_.find({domain, category});
  return category == 0 || found == categories_.end() ? std::string_view() : found->second;
}

std::string_view Definitions::valid_text(std::string_view bytes) {
  return is_utf8(bytes) ? bytes : repaired_.emplace_back(to_utf8(bytes));
}

}  // namespace pushpop::trace
