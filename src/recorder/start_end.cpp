#include "recorder/start_end.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "recorder/block_writer.hpp"
#include "recorder/cells.hpp"
#include "recorder/process.hpp"
#include "recorder/thread_names.hpp"

namespace pushpop::recorder {
namespace {

using format::CellHeader;
using format::RecordType;
using format::Word;

// Given for a start past the limit. Ids below it are used in turn, and then again.
constexpr std::uint32_t unrecorded_id = INT32_MAX;
constexpr std::uint32_t holds_capture = 1U << 31;

// Indexed by the low bits of an id: 0, or the id, then holds_capture and the cell.
std::array<std::uint64_t, 2 * max_started_ranges> started_ranges;
std::uint64_t starts_so_far;
std::uint32_t started_count;

static_assert(sizeof(CellHeader) + sizeof(WindowState) + max_name_size + max_payload_size +
                  max_blobs * 16 + 64 <=
              largest_cell);

/// Where the cell keeps the state of the window at the start. Readers ignore it.
char* window_in(const Cell& cell) { return cell.bytes + cell.size - sizeof(WindowState); }

std::uint32_t claim_id(std::uint32_t contents) {
  for (;;) {
    const auto id = static_cast<std::uint32_t>(add_and_fetch(starts_so_far, 1) % unrecorded_id);
    std::uint64_t vacant = 0;
    if (id != 0 && replace_if(started_ranges[id % started_ranges.size()], vacant,
                              std::uint64_t{id} << 32 | contents)) {
      return id;
    }
  }
}

void fill_cell(Thread& thread, const Cell& cell, const Event& event, std::uint32_t id,
               format::RangeKind kind) {
  auto& header = *reinterpret_cast<CellHeader*>(cell.bytes);
  auto* const words = reinterpret_cast<Word*>(&header + 1);
  header.words = write_attachments(write_label(words, event), event) - words;
  if (thread.delayed || !thread.recording) stamp(thread);
  header.start = {thread.now, id, thread.stream};
  header.kind = kind;
  header.flags = thread.recording ? 0 : format::range_flags::started_paused;
  std::memcpy(window_in(cell), &thread.window, sizeof thread.window);
  crash_point("cell_filled");
  store_release(header.seal, format::cell_seal(cell.bytes, header.words));
}

void record_range(Thread& thread, const Cell& cell, std::span<const Blob> blobs,
                  std::optional<format::RangeKind> kind) {
  const auto& header = *reinterpret_cast<const CellHeader*>(cell.bytes);
  if (!thread.recording) {
    const bool started_paused = (header.flags & format::range_flags::started_paused) != 0;
    const auto at_start = format::load<WindowState>({window_in(cell), sizeof(WindowState)});
    if (started_paused && at_start == thread.window) return;
    stamp(thread);
  }
  constexpr std::size_t end_words = 1 + format::sized_words(sizeof(format::RangeEndRecord));
  if (!reserve(thread, header.words + time_words + attachment_words(blobs) + end_words)) return;

  const auto* const words = reinterpret_cast<const Word*>(&header + 1);
  const std::string_view label = format::body_of(words);
  const Event event{format::load<format::LabelRecord>(label),
                    format::after<format::LabelRecord>(label)};
  const format::RangeEndRecord record{
      header.start, find_label(thread, event) & label_number_mask, kind.value_or(header.kind),
      static_cast<std::uint16_t>(header.flags |
                                 (thread.recording ? 0 : format::range_flags::ended_paused))};
  Word* out = thread.words() + thread.cursor;
  write_time(thread, out);
  out = std::copy(words + format::words_of(*words), words + header.words, out);
  if (!blobs.empty())
    out = write_attachments(format::write_sized(out, RecordType::end_side, {}), blobs);
  cover(thread, header.start.ticks);
  publish(thread, format::write_sized(out, RecordType::range_end, format::bytes_of(record)));
}

}  // namespace

std::uint64_t start_range(Thread& thread, const Event& event, format::RangeKind kind) {
  if (add_and_fetch(started_count, 1) > max_started_ranges) {
    add_and_fetch(started_count, -1);
    tally(format::Tally::too_many_open_ranges);
    // Only the first, or a loop with no end would fill the recording.
    if (!std::exchange(thread.drops_starts, true))
      record_mistake(thread, format::Mistake::too_many_open_ranges);
    return unrecorded_id;
  }
  thread.drops_starts = false;
  const LabelValue label =
      reserve(thread, label_words(event)) ? find_label(thread, event) : label_dropped;
  const bool captures =
      kind == format::RangeKind::start_end && (label & label_captures) != 0 && begin_capture();
  if (captures) follow_window(thread);
  thread.delayed = thread.delayed || captures || !thread.announced;

  CellId cell = no_cell;
  if ((label & label_dropped) == 0) {
    announce_thread(thread);
    cell = take_cell(sizeof(CellHeader) + sizeof(WindowState) +
                     (label_words(event) + attachment_words(event)) * sizeof(Word));
    if (cell == no_cell) tally(format::Tally::out_of_memory);
  }
  const std::uint32_t id = claim_id(cell | (captures ? holds_capture : 0));
  if (cell != no_cell) fill_cell(thread, cell_at(cell), event, id, kind);
  return id;
}

void end_range(Thread& thread, std::uint64_t id, std::span<const Blob> blobs,
               std::optional<format::RangeKind> kind) {
  // Clients keep 0 for "no range".
  if (id == 0 || id == unrecorded_id) return;
  std::uint64_t& place = started_ranges[id % started_ranges.size()];
  std::uint64_t entry = load_acquire(place);
  if (entry >> 32 != id || !replace_if(place, entry, std::uint64_t{0})) {
    const bool was_issued = id < unrecorded_id && id <= load_acquire(starts_so_far);
    record_mistake(thread, was_issued ? format::Mistake::repeated_range_end
                                      : format::Mistake::unknown_range_end);
    return;
  }
  if (const CellId cell = entry & cell_id_mask; cell != no_cell) {
    record_range(thread, cell_at(cell), blobs, kind);
    // For a moment the range is in both places. Readers keep the one in the block.
    crash_point("range_ended");
    store_release(reinterpret_cast<CellHeader*>(cell_at(cell).bytes)->seal, 0);
    free_cell(cell);
  }
  add_and_fetch(started_count, -1);
  if ((entry & holds_capture) != 0) end_capture();
}

void disown_started_ranges(const Lock& /*lock*/) {
  keep_pages_small(&started_ranges, sizeof started_ranges);
  started_count = 0;
  const std::size_t used = std::min<std::uint64_t>(starts_so_far + 1, started_ranges.size());
  for (std::uint64_t& entry : std::span(started_ranges.data(), used)) {
    if (entry == 0) continue;
    entry &= ~std::uint64_t{UINT32_MAX};
    ++started_count;
  }
}

}  // namespace pushpop::recorder
