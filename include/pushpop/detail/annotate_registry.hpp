// A table from names to entries that last as long as the process.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <string_view>

#include "annotate_config.hpp"

namespace pushpop::detail {

/// FNV-1a with the high half folded in, since callers keep only low bits. Unlike std::hash, it is
/// the same in every build.
constexpr std::uint64_t stable_hash(std::string_view text) noexcept {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return hash ^ hash >> 32;
}

/// Takes no lock, so a fork cannot catch it half done, and is never destroyed, so static
/// destructors may use it.
template <typename Value>
class Registry {
 public:
  struct Entry {
    const char* name;
    std::uint64_t variant;  ///< Tells entries of one name apart.
    Value value;
    Entry* next;
  };

  /// The entry of a name and variant, made with `make(const char* name)` if there is none. Threads
  /// that race may each call `make`, but get one entry. Null if memory has run out.
  template <typename Make>
  PUSHPOP_DETAIL_LOCAL Entry* get(std::string_view name, std::uint64_t variant,
                                  Make make) noexcept {
    std::atomic<Entry*>& head = buckets_[detail::stable_hash(name) % bucket_count];
    Entry* first = head.load(std::memory_order_acquire);
    if (Entry* found = find(first, name, variant)) return found;

    void* memory = std::malloc(sizeof(Entry) + name.size() + 1);
    if (memory == nullptr) return nullptr;
    char* copy = static_cast<char*>(memory) + sizeof(Entry);
    copy[name.copy(copy, name.size())] = '\0';
    auto* entry = new (memory) Entry{copy, variant, make(copy), first};
    while (!head.compare_exchange_weak(entry->next, entry, std::memory_order_acq_rel)) {
      if (Entry* found = find(entry->next, name, variant)) {
        std::free(memory);
        return found;
      }
    }
    return entry;
  }

 private:
  static constexpr std::size_t bucket_count = 64;

  static Entry* find(Entry* entry, std::string_view name, std::uint64_t variant) noexcept {
    while (entry != nullptr && (entry->variant != variant || entry->name != name)) {
      entry = entry->next;
    }
    return entry;
  }

  std::atomic<Entry*> buckets_[bucket_count] = {};
};

}  // namespace pushpop::detail
