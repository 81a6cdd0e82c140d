// Remembers which labels a thread's current block defines. Forgetting one costs only a second
// definition, so the table never rehashes: it moves to a new stamp.
#pragma once

#include <nvtx3/nvToolsExt.h>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include <array>
#include <bit>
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

/// Stands for a name of up to 31 bytes exactly, and for a longer one by its 128-bit hash.
struct LabelKey {
  std::array<std::uint64_t, 4> name;
  std::uint64_t style;  ///< Category and colour.
  std::uint32_t shape;  ///< Domain, the kind of name, and whether there is a colour.

  static constexpr std::uint32_t hashed = max_domains, registered = hashed << 1,
                                 colored = hashed << 2;
  static constexpr unsigned bits = std::bit_width(colored);

  [[gnu::always_inline]] static LabelKey of_string(std::uint32_t domain, std::uint64_t string) {
    return {{string}, 0, domain | registered};
  }

  [[gnu::always_inline]] static LabelKey of_text(std::uint32_t domain, std::string_view text) {
    if (text.size() >= sizeof name) {
      const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
      return {{hash.low64, hash.high64}, 0, domain | hashed};
    }
    return {format::load<decltype(name)>(text), 0, domain};
  }

  /// The same as of_text(). A name past the limit gives a key that is in no cache.
  [[gnu::always_inline]] static LabelKey of_c_string(std::uint32_t domain, const char* text) {
#if defined(__SSE2__)
    // Like strlen, this reads past the end of the text but never into another page.
    if (reinterpret_cast<std::uintptr_t>(text) % 4096 <= 4096 - sizeof name) [[likely]] {
      const auto load = [](const void* bytes) {
        return _mm_loadu_si128(static_cast<const __m128i*>(bytes));
      };
      const auto zeros_in = [](__m128i bytes) -> unsigned {
        return _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128()));
      };
      const __m128i low = load(text), high = load(text + 16);
      if (const unsigned zeros = zeros_in(low) | zeros_in(high) << 16; zeros != 0) [[likely]] {
        static constexpr std::array<std::int64_t, 8> masks{-1, -1, -1, -1, 0, 0, 0, 0};
        const char* const mask = reinterpret_cast<const char*>(&masks[4]) - std::countr_zero(zeros);
        const __m128i first = low & load(mask), second = high & load(mask + 16);
        return {{std::uint64_t(first[0]), std::uint64_t(first[1]), std::uint64_t(second[0]),
                 std::uint64_t(second[1])},
                0,
                domain};
      }
    }
#endif
    return of_text(domain, text);
  }

  [[gnu::always_inline]] void set_style(std::uint32_t category, bool has_color,
                                        std::uint32_t color) {
    style = category;
    if (has_color) {
      style |= std::uint64_t{color} << 32;
      shape |= colored;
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
      const std::uint64_t difference =
          (entry.name[0] ^ key.name[0]) | (entry.name[1] ^ key.name[1]) |
          (entry.name[2] ^ key.name[2]) | (entry.name[3] ^ key.name[3]) |
          (entry.style ^ key.style) | (entry.tag ^ tag);
      if (difference == 0) [[likely]] {
        return entry.value;
      }
      if (!is_current(entry)) return label_unknown;
    }
  }

  /// A short cut for registered names. Handles are numbered in turn, so they need no hashing.
  [[gnu::always_inline]] LabelValue find_recent(std::uint32_t domain,
                                                const nvtxEventAttributes_t& attributes) const {
    const auto string = reinterpret_cast<std::uintptr_t>(attributes.message.registered);
    const Recent& recent = recent_[string % recent_.size()];
    const std::uint64_t difference =
        (recent.string ^ string) | (recent.color ^ color_of(attributes)) |
        (recent.tag ^ (domain | stamp_)) | (recent.category ^ attributes.category);
    if (difference != 0) [[unlikely]] {
      return label_unknown;
    }
    return recent.value;
  }

  void note_recent(std::uint32_t domain, const nvtxEventAttributes_t& attributes,
                   LabelValue value) {
    const auto string = reinterpret_cast<std::uintptr_t>(attributes.message.registered);
    recent_[string % recent_.size()] = {string, color_of(attributes), domain | stamp_,
                                        attributes.category, value};
  }

  /// The key must not be there yet.
  void insert(const LabelKey& key, LabelValue value) {
    if (++count_ > mask_ / 2) {
      if (blocks_to_stay_small_ == 0) mask_ = entries_.size() - 1;
      forget();
    }
    std::uint32_t place = home_of(key);
    while (is_current(entries_[place & mask_])) ++place;
    entries_[place & mask_] = {key.name, key.style, key.shape | stamp_, value};
  }

  /// Where names hardly recur, as with PyTorch's, a large table would only miss the processor's
  /// cache. So it shrinks after such a block, and is tried again now and then.
  void next_block(bool was_mostly_labels) {
    if (blocks_to_stay_small_ != 0) {
      --blocks_to_stay_small_;
    } else if (was_mostly_labels && mask_ >= small_size) {
      blocks_to_stay_small_ = 32;
      mask_ = small_size - 1;
    }
    forget();
  }

  void forget() {
    count_ = 0;
    stamp_ += 1U << LabelKey::bits;
    if (stamp_ == 0) {
      // Only those in use, so that no page is touched for nothing.
      for (Entry& entry : entries_) {
        if (entry.tag != 0) entry.tag = 0;
      }
      recent_ = {};
      stamp_ = 1U << LabelKey::bits;
    }
  }

 private:
  struct alignas(64) Entry {
    std::array<std::uint64_t, 4> name;
    std::uint64_t style;
    std::uint32_t tag;
    LabelValue value;
  };
  struct alignas(32) Recent {
    std::uint64_t string, color;
    std::uint32_t tag, category;
    LabelValue value;
  };
  // Most threads use few names, and a small table spreads them over few pages.
  static constexpr std::uint32_t small_size = 1024;

  [[gnu::always_inline]] static std::uint32_t home_of(const LabelKey& key) {
    const std::uint64_t mixed = key.name[0] + std::rotl(key.name[1], 15) +
                                std::rotl(key.name[2], 29) + std::rotl(key.name[3], 43) +
                                std::rotl(key.style, 7) + key.shape;
    return static_cast<std::uint32_t>((mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15 >> 50);
  }
  static std::uint64_t color_of(const nvtxEventAttributes_t& attributes) {
    return std::uint64_t{attributes.color} << 32 | static_cast<std::uint32_t>(attributes.colorType);
  }
  bool is_current(const Entry& entry) const { return (entry.tag ^ stamp_) >> LabelKey::bits == 0; }

  std::uint32_t stamp_;
  std::uint32_t mask_;
  std::uint32_t count_;
  std::uint32_t blocks_to_stay_small_;
  alignas(64) std::array<Recent, 512> recent_;
  std::array<Entry, 1 << 14> entries_;
};

}  // namespace pushpop::recorder
