// Remembers which labels a thread's current block defines. Forgetting one costs only a second
// definition, so the table never rehashes: it moves to a new stamp.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "format/records.hpp"
#include "recorder/definitions.hpp"

namespace pushpop::recorder {

/// A label's number in the block, with these flags.
using LabelValue = std::uint32_t;
inline constexpr LabelValue label_number_mask = format::operand_limit - 1;
inline constexpr LabelValue label_dropped = 1U << 31;   ///< By a filter. It has no number.
inline constexpr LabelValue label_captures = 1U << 30;  ///< It is the --capture range.
inline constexpr LabelValue label_unknown = UINT32_MAX;

/// Stands for a name of up to 16 bytes exactly, and for a longer one by its 128-bit hash.
struct LabelKey {
  std::uint64_t front;
  std::uint64_t back;
  std::uint64_t style;  ///< Category and colour.
  std::uint32_t shape;  ///< Domain, the name's size or kind, and whether there is a colour.

  static constexpr unsigned size_shift = 14, color_shift = 19, bits = 20;
  static constexpr std::uint32_t hashed = 17, registered = 18;
  static_assert(max_domains == 1U << size_shift);

  [[gnu::always_inline]] static LabelKey of_string(std::uint32_t domain, std::uint64_t string) {
    return {string, 0, 0, domain | registered << size_shift};
  }

  [[gnu::always_inline]] static LabelKey of_text(std::uint32_t domain, std::string_view text) {
    const std::size_t size = text.size();
    const auto at = [&]<typename T>(T word, std::size_t offset) -> std::uint64_t {
      std::memcpy(&word, text.data() + offset, sizeof word);
      return word;
    };
    LabelKey key{0, 0, 0, domain | static_cast<std::uint32_t>(size) << size_shift};
    if (size > 16) {
      const XXH128_hash_t hash = XXH3_128bits(text.data(), size);
      key = {hash.low64, hash.high64, 0, domain | hashed << size_shift};
    } else if (size >= 8) {
      key.front = at(std::uint64_t{}, 0);
      key.back = at(std::uint64_t{}, size - 8);
    } else if (size >= 4) {
      key.front = at(std::uint32_t{}, 0) | at(std::uint32_t{}, size - 4) << 32;
    } else if (size != 0) {
      key.front = at(std::uint8_t{}, 0) | at(std::uint8_t{}, size / 2) << 8 |
                  at(std::uint8_t{}, size - 1) << 16;
    }
    return key;
  }

  [[gnu::always_inline]] void set_style(std::uint32_t category, bool has_color,
                                        std::uint32_t color) {
    style = category;
    if (has_color) {
      style |= std::uint64_t{color} << 32;
      shape |= 1U << color_shift;
    }
  }
};

/// All zeros until start() is called.
class LabelCache {
 public:
  void start() {
    mask_ = small_size - 1;
    forget();
  }

  [[gnu::always_inline]] LabelValue find(const LabelKey& key) const {
    const std::uint32_t tag = key.shape | stamp_;
    for (std::uint32_t place = home_of(key);; ++place) {
      const Entry& entry = entries_[place & mask_];
      if (entry.tag == tag && entry.front == key.front && entry.back == key.back &&
          entry.style == key.style) [[likely]] {
        return entry.value;
      }
      if (!is_current(entry)) return label_unknown;
    }
  }

  /// The key must not be there yet.
  void insert(const LabelKey& key, LabelValue value) {
    if (++count_ > mask_ / 2) {
      mask_ = entries_.size() - 1;
      forget();
    }
    std::uint32_t place = home_of(key);
    while (is_current(entries_[place & mask_])) ++place;
    entries_[place & mask_] = {key.front, key.back, key.style, key.shape | stamp_, value};
  }

  void forget() {
    count_ = 0;
    stamp_ += 1U << LabelKey::bits;
    if (stamp_ == 0) {
      std::memset(entries_.data(), 0, (mask_ + 1) * sizeof(Entry));
      stamp_ = 1U << LabelKey::bits;
    }
  }

 private:
  struct Entry {
    std::uint64_t front, back, style;
    std::uint32_t tag;
    LabelValue value;
  };
  // Most threads use few names, and a small table spreads them over few pages.
  static constexpr std::uint32_t small_size = 1024;

  [[gnu::always_inline]] static std::uint32_t home_of(const LabelKey& key) {
    const std::uint64_t mixed =
        (key.front + key.shape + key.style * 0x2545F4914F6CDD1D) ^ key.back * 0xD6E8FEB86659FD93;
    return static_cast<std::uint32_t>(mixed * 0x9E3779B97F4A7C15 >> 50);
  }
  bool is_current(const Entry& entry) const { return (entry.tag ^ stamp_) >> LabelKey::bits == 0; }

  std::uint32_t stamp_;
  std::uint32_t mask_;
  std::uint32_t count_;
  alignas(64) std::array<Entry, 1 << 14> entries_;
};

}  // namespace pushpop::recorder
