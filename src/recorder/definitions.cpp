// Definitions are only ever added, each made visible by one last store. So look-ups need no lock,
// and a fork at any instant gives the child a consistent copy.
#include "recorder/definitions.hpp"

#include <array>

#include "recorder/crash_point.hpp"
#include "recorder/memory.hpp"
#include "recorder/process.hpp"

namespace pushpop::recorder {
namespace {

using format::EntryKind;

// Strings may not use the last of the room, so that a flood of them costs no schema or domain.
constexpr std::uint32_t spare_definitions = 1 << 18;
constexpr std::size_t spare_bytes = 16 << 20;

/// Pages cost nothing until they are touched. An offset is into `bytes`, plus one.
struct DefinitionTables {
  alignas(8) std::array<char, max_definition_bytes + spare_bytes> bytes;
  std::array<std::uint32_t, 2 * max_definitions> offset_by_hash;
  std::array<std::uint32_t, max_definitions + 2> offset_by_string;
  std::array<std::uint32_t, max_domains> offset_by_domain;
} tables;

std::array<std::uint32_t, static_cast<std::size_t>(EntryKind::limit)> last_ids;
std::uint32_t definition_count;
std::size_t bytes_used;
std::size_t bytes_written;

format::Entry entry_at(std::uint32_t offset) {
  const char* const bytes = &tables.bytes[offset - 1];
  const auto& header = *reinterpret_cast<const format::EntryHeader*>(bytes);
  return {header.kind, header.id, {bytes + sizeof header, header.size}};
}

struct Found {
  std::uint32_t id;        // 0 if there is none.
  std::uint32_t* vacancy;  // Where it would go.
};

Found find_definition(EntryKind kind, std::string_view head, std::string_view tail) {
  std::uint64_t hash = format::checksum(head) + static_cast<std::uint64_t>(kind);
  if (!tail.empty()) hash = format::checksum(tail, hash);
  for (;; ++hash) {
    std::uint32_t& place = tables.offset_by_hash[hash % tables.offset_by_hash.size()];
    const std::uint32_t offset = load_acquire(place);
    if (offset == 0) return {0, &place};
    const format::Entry entry = entry_at(offset);
    if (entry.kind == kind && entry.body.size() == head.size() + tail.size() &&
        entry.body.starts_with(head) && entry.body.ends_with(tail)) {
      return {entry.id, nullptr};
    }
  }
}

bool has_room(EntryKind kind, std::size_t body_size) {
  const std::uint32_t last_id = load_acquire(last_ids[static_cast<std::size_t>(kind)]);
  const std::size_t end = load_acquire(bytes_used) + format::entry_size(body_size);
  if (kind == EntryKind::string && (last_id > max_definitions || end > max_definition_bytes)) {
    return false;
  }
  if (kind == EntryKind::domain && last_id + 1 == max_domains) return false;
  return body_size <= format::max_entry_size && end <= tables.bytes.size() &&
         load_acquire(definition_count) < max_definitions + spare_definitions;
}

std::uint32_t insert_definition(const Lock& /*lock*/, EntryKind kind, std::string_view head,
                                std::string_view tail) {
  const std::uint32_t id = add_and_fetch(last_ids[static_cast<std::size_t>(kind)], 1);
  const std::uint32_t offset = bytes_used + 1;
  format::write_entry(&tables.bytes[bytes_used], kind, id, head, tail);
  add_and_fetch(bytes_used, format::entry_size(head.size() + tail.size()));
  add_and_fetch(definition_count, 1);
  if (kind == EntryKind::string) store_release(tables.offset_by_string[id], offset);
  if (kind == EntryKind::domain) store_release(tables.offset_by_domain[id], offset);
  return id;
}

bool append_entries(const Lock& lock, std::string_view entries) {
  const int error = retry_if_closed([&] {
    return OpenFile(lock, process.definitions_file, OpenFile::reopen)
        .write(process.state.definitions_size, entries);
  });
  if (error != 0) {
    say_cannot_write(lock, error);
    return false;
  }
  crash_point("definition_written");
  process.state.definitions_size += entries.size();
  publish_state(lock);
  return true;
}

}  // namespace

std::uint32_t define(EntryKind kind, std::string_view head, std::string_view tail) {
  std::uint32_t id = find_definition(kind, head, tail).id;
  if (id == 0 && has_room(kind, head.size() + tail.size())) {
    const Lock lock;
    const Found found = find_definition(kind, head, tail);
    id = found.id;
    if (id == 0 && has_room(kind, head.size() + tail.size())) {
      const std::uint32_t offset = bytes_used + 1;
      id = insert_definition(lock, kind, head, tail);
      // Written first: once other threads can find the id, their events can name it.
      flush_definitions(lock);
      store_release(*found.vacancy, offset);
    }
  }
  if (id == 0) tally(format::Tally::too_many_definitions);
  return id;
}

void add_note(const Lock& lock, EntryKind kind, std::string_view head, std::string_view tail) {
  static std::array<char, format::entry_size(format::max_entry_size)> entry;
  const std::size_t size = head.size() + tail.size();
  if (size > format::max_entry_size) return tally(format::Tally::too_many_definitions);
  format::write_entry(entry.data(), kind, 0, head, tail);
  const bool written = append_entries(lock, {entry.data(), format::entry_size(size)});
  if (!written && kind != EntryKind::anchor) tally(format::Tally::write_failed);
}

bool is_domain(std::uintptr_t id) {
  return id == 0 || (id < max_domains && load_acquire(tables.offset_by_domain[id]) != 0);
}

bool is_string(std::uintptr_t id) {
  return id < tables.offset_by_string.size() && load_acquire(tables.offset_by_string[id]) != 0;
}

std::string_view domain_name(std::uint32_t id) {
  return id == 0 ? std::string_view() : entry_at(tables.offset_by_domain[id]).body;
}

std::string_view string_text(std::uint32_t id) {
  return entry_at(tables.offset_by_string[id]).body;
}

void start_definitions(const Lock& lock) {
  if (definition_count == 0) {
    keep_pages_small(&tables, sizeof tables);
    insert_definition(lock, EntryKind::domain, "(too many domains)", {});
    insert_definition(lock, EntryKind::string, "(too many registered strings)", {});
  }
  bytes_written = 0;
  flush_definitions(lock);
}

void flush_definitions(const Lock& lock) {
  if (bytes_written != bytes_used &&
      append_entries(lock, {&tables.bytes[bytes_written], bytes_used - bytes_written})) {
    bytes_written = bytes_used;
  }
}

}  // namespace pushpop::recorder
