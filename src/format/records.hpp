// The body of a thread's block: 32-bit words, told apart by their low bits.
//
//   31            13 12      8 7      2 1 0
//   | ticks         | label             |1|   push
//   | ticks                           |1 0|   pop of the innermost range
//   | operand                 | type  |0 0|   anything else; from type 32 on, the operand counts
//                                             bytes that follow, padded to a whole word
//
// Ticks advance the block's clock, and events happen at the clock's time.
#pragma once

#include <cstdint>
#include <string_view>

#include "format/bytes.hpp"

namespace pushpop::format {

using Word = std::uint32_t;

inline constexpr Word short_labels = 1U << 12;
inline constexpr std::uint64_t short_push_ticks = 1U << 19;
inline constexpr std::uint64_t short_pop_ticks = 1U << 30;
inline constexpr Word operand_limit = 1U << 24;

/// Readers skip types that they do not know.
enum class RecordType : std::uint8_t {
  advance = 1,      ///< The clock gains the operand.
  advance_far = 2,  ///< The clock gains the operand times 2^24.
  push = 3,         ///< The operand is a label.
  pop = 4,          ///< The operand counts the open ranges above the one that closes.
  mark = 5,         ///< The operand is a label.
  mistake = 6,      ///< The operand is a Mistake.

  first_sized = 32,
  label = 32,         ///< LabelRecord and text. A block's labels are numbered from 0.
  scalar = 33,        ///< ScalarRecord; attaches to the next event.
  blob = 34,          ///< A 64-bit schema id and bytes; attaches to the next event.
  open = 35,          ///< OpenRecord.
  paused_pop = 36,    ///< PausedPopRecord.
  paused_since = 37,  ///< Ticks: the earliest start of the slot's paused pushes.
  range_end = 38,     ///< RangeEndRecord.
  end_side = 39,      ///< Empty. The attachments after it came with the end, not the start.

  first_extension = 48,  ///< From here to 63: events of NVTX's extensions.
};

enum class Mistake : std::uint8_t {
  pop_without_push = 1,
  unknown_range_end,
  repeated_range_end,
  unknown_handle,
  malformed_attributes,
  lock_misuse,
  bad_schema,
  // These only say where. A tally has their number, since a pause or a ring leaves no record.
  name_too_long,
  payload_too_large,
  stack_too_deep,
  too_many_open_ranges,
};

inline constexpr std::size_t max_payload_size = 64 << 10;  ///< Of all of one call's blobs.

struct LabelRecord {
  std::uint32_t string = 0;  ///< A registered string, or 0 if the name follows.
  std::uint16_t domain = 0;
  std::uint16_t has_color = 0;
  std::uint32_t category = 0;
  std::uint32_t color = 0;
};

enum class ScalarType : std::uint32_t { uint64 = 1, int64, float64, uint32, int32, float32 };

struct [[gnu::packed]] ScalarRecord {
  ScalarType type;
  std::uint64_t bits;  ///< The low half only, for the 32-bit types.
};

namespace range_flags {
inline constexpr std::uint16_t started_paused = 1;
inline constexpr std::uint16_t ended_paused = 2;
inline constexpr std::uint16_t carried = 4;  ///< An earlier block has its push.
}  // namespace range_flags

/// Puts a range on the stack that began earlier: in another block, or while recording was paused.
/// For one that started paused, `start_ticks` is only a lower bound.
struct [[gnu::packed]] OpenRecord {
  std::uint64_t start_ticks;
  std::uint32_t label;
  std::uint32_t origin;  ///< The sequence number of the first block that had it.
  std::uint32_t flags;
};

/// A pop while recording was paused. It leaves the block's clock alone.
struct [[gnu::packed]] PausedPopRecord {
  std::uint64_t ticks;
  std::uint32_t above;
};

enum class RangeKind : std::uint16_t { start_end, lock_wait, lock_failed_wait, lock_hold };

struct RangeStart {
  std::uint64_t ticks;
  std::uint32_t id;
  std::uint32_t stream;
};

/// A whole start/end range, written by the thread that ends it.
struct RangeEndRecord {
  RangeStart start;
  std::uint32_t label;
  RangeKind kind;
  std::uint16_t flags;
};

static_assert(sizeof(LabelRecord) == 16 && sizeof(ScalarRecord) == 12 && sizeof(OpenRecord) == 20 &&
              sizeof(PausedPopRecord) == 12 && sizeof(RangeEndRecord) == 24);

constexpr Word short_push(Word label, std::uint64_t ticks) {
  return static_cast<Word>(ticks) << 13 | label << 1 | 1;
}
constexpr Word short_pop(std::uint64_t ticks) { return static_cast<Word>(ticks) << 2 | 2; }
constexpr Word record_word(RecordType type, std::size_t operand) {
  return static_cast<Word>(operand) << 8 | static_cast<Word>(type) << 2;
}

constexpr bool is_short_push(Word word) { return (word & 1) != 0; }
constexpr bool is_short_pop(Word word) { return (word & 3) == 2; }
constexpr bool is_short(Word word) { return (word & 3) != 0; }
constexpr Word label_of_short_push(Word word) { return word >> 1 & (short_labels - 1); }
constexpr Word ticks_of_short_push(Word word) { return word >> 13; }
constexpr Word ticks_of_short_pop(Word word) { return word >> 2; }
constexpr RecordType type_of(Word word) { return static_cast<RecordType>(word >> 2 & 63); }
constexpr Word operand_of(Word word) { return word >> 8; }

/// The words of a record with that many bytes after its first word.
constexpr std::size_t sized_words(std::size_t bytes) { return 1 + (bytes + 3) / 4; }

constexpr bool is_sized(Word word) {
  return !is_short(word) && type_of(word) >= RecordType::first_sized;
}
constexpr std::size_t words_of(Word word) {
  return is_sized(word) ? sized_words(operand_of(word)) : 1;
}
constexpr bool is_attachment(Word word) {
  return !is_short(word) &&
         (type_of(word) == RecordType::scalar || type_of(word) == RecordType::blob ||
          type_of(word) == RecordType::end_side);
}

/// The bytes of a sized record that is known to be whole.
inline std::string_view body_of(const Word* record) {
  return {reinterpret_cast<const char*>(record + 1), operand_of(*record)};
}

/// Writes a sized record from two parts, and returns its end.
inline Word* write_sized(Word* out, RecordType type, std::string_view head,
                         std::string_view tail = {}) {
  const std::size_t size = head.size() + tail.size();
  Word* const end = out + sized_words(size);
  end[-1] = 0;
  *out = record_word(type, size);
  auto* const body = reinterpret_cast<char*>(out + 1);
  if (!head.empty()) std::memcpy(body, head.data(), head.size());
  if (!tail.empty()) std::memcpy(body + head.size(), tail.data(), tail.size());
  return end;
}

/// How far the record moves the block's clock.
constexpr std::uint64_t ticks_of(Word word) {
  if (is_short_push(word)) return ticks_of_short_push(word);
  if (is_short_pop(word)) return ticks_of_short_pop(word);
  if (type_of(word) == RecordType::advance) return operand_of(word);
  return type_of(word) == RecordType::advance_far ? std::uint64_t{operand_of(word)} << 24 : 0;
}

/// Calls `visit(record, ticks)` for each record, with the clock as that record leaves it. Returns
/// false if the last one is cut short.
template <typename Visit>
bool walk_records(const Word* at, const Word* end, std::uint64_t ticks, Visit visit) {
  for (; at != end; at += words_of(*at)) {
    if (words_of(*at) > static_cast<std::size_t>(end - at)) return false;
    visit(at, ticks += ticks_of(*at));
  }
  return true;
}

/// Whether the record stands for one NVTX call.
constexpr bool is_event(Word word) {
  const RecordType type = type_of(word);
  return is_short(word) || type == RecordType::push || type == RecordType::pop ||
         type == RecordType::mark || type == RecordType::paused_pop ||
         type == RecordType::range_end || type >= RecordType::first_extension;
}

inline std::uint64_t count_events(const Word* begin, const Word* end) {
  std::uint64_t count = 0;
  walk_records(begin, end, 0,
               [&](const Word* record, std::uint64_t) { count += is_event(*record); });
  return count;
}

}  // namespace pushpop::format
