// Writing records into a thread's block. An event takes three steps: reserve(), write from
// thread.words() + thread.cursor on, and publish(). A reader sees all of it or nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "recorder/crash_point.hpp"
#include "recorder/thread.hpp"

namespace pushpop::recorder {

/// Room for write_time() after three months of silence at 3 GHz.
inline constexpr std::size_t time_words = 96;

/// Appends the block to the events file and starts one with room for `words`.
bool next_block(Thread& thread, std::size_t words);

/// Appends the block and gives up the slot. Returns false, and does neither, if it cannot.
bool finish_block(const Lock&, Thread& thread, std::uint32_t flags);
void abandon_block(const Lock&, Thread& thread);

/// Appends a copy of what another thread has published so far.
void copy_block_at_exit(const Lock&, const Thread& thread, std::uint64_t ticks);

/// Makes room, in a new block if need be, whose labels are numbered anew. False, and counted, if
/// there is no memory.
inline bool reserve(Thread& thread, std::size_t words) {
  return (thread.cursor + words <= thread.capacity && thread.label_count < max_block_labels) ||
         next_block(thread, words);
}

[[gnu::always_inline]] inline void publish_length(Thread& thread, std::uint32_t length) {
  crash_point("record_written");
  thread.cursor = length;
  store_release(thread.slot->head.length, (length + std::uint64_t{1}) * format::guard);
}

inline void publish(Thread& thread, const format::Word* end) {
  publish_length(thread, end - thread.words());
}

/// Moves the block's clock to thread.now, but for fewer than `spare` ticks, which are left for a
/// short push or pop to carry.
inline std::uint64_t write_time(Thread& thread, format::Word*& out, std::uint64_t spare = 1) {
  std::uint64_t ticks = thread.now - thread.last_ticks;
  thread.last_ticks = thread.now;
  if (ticks < spare) return ticks;
  for (std::size_t word = 1; ticks >= format::operand_limit && word < time_words; ++word) {
    const std::uint64_t far = std::min<std::uint64_t>(ticks >> 24, format::operand_limit - 1);
    *out++ = format::record_word(format::RecordType::advance_far, far);
    ticks -= far << 24;
  }
  if (ticks < spare) return ticks;
  *out++ = format::record_word(format::RecordType::advance, ticks % format::operand_limit);
  return 0;
}

/// Says that the block has an event at a time off its own clock, so that time slices find it.
inline void cover(Thread& thread, std::uint64_t ticks) {
  thread.eventful = true;
  thread.earliest_ticks = std::min(thread.earliest_ticks, ticks);
  thread.latest_ticks = std::max(thread.latest_ticks, ticks);
}

/// Looks the event's label up, and defines it in the block if it is new. Reserve label_words()
/// first. It may take the Lock.
LabelValue find_label(Thread& thread, const Event& event);

/// Brings the slot's list of paused pushes up to date.
void show_paused_frames(Thread& thread);

/// Does nothing while paused.
void record_mistake(Thread& thread, format::Mistake mistake);

/// Writes a sized record at thread.now, which stamp() or a recording Call has set.
inline void record_timed(Thread& thread, format::RecordType type, std::string_view head,
                         std::string_view tail = {}) {
  if (!reserve(thread, time_words + format::sized_words(head.size() + tail.size()))) return;
  format::Word* out = thread.words() + thread.cursor;
  write_time(thread, out);
  thread.eventful = true;
  publish(thread, format::write_sized(out, type, head, tail));
}

}  // namespace pushpop::recorder
