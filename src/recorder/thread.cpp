#include "recorder/thread.hpp"

#include <algorithm>

#include "recorder/block_writer.hpp"
#include "recorder/thread_names.hpp"

namespace pushpop::recorder {
namespace {

using format::RecordType;

/// Moves the ranges that were pushed while paused into the records: they may now be in a window.
void record_paused_frames(Thread& thread) {
  constexpr std::size_t each = format::sized_words(sizeof(format::OpenRecord));
  if (thread.paused_count == 0 || !reserve(thread, thread.paused_count * each)) return;
  format::Word* out = thread.words() + thread.cursor;
  for (Frame& frame : thread.open_frames()) {
    if ((frame.state & Frame::paused) == 0) continue;
    frame = {thread.paused_since, frame.state ^ Frame::paused ^ Frame::late, frame.label,
             static_cast<std::uint32_t>(out - thread.words()), thread.sequence};
    const format::OpenRecord record{frame.start_ticks, frame.label, frame.origin,
                                    format::range_flags::started_paused};
    out = format::write_sized(out, RecordType::open, format::bytes_of(record));
  }
  thread.paused_count = 0;
  show_paused_frames(thread);
  cover(thread, thread.paused_since);
  publish(thread, out);
}

void note_pause(Thread& thread) {
  thread.paused_since = std::max(read_ticks(), thread.last_ticks);
  if (thread.paused_since >= anchor_due_ticks()) add_anchor(Lock());
  if (thread.slot != nullptr && reserve(thread, format::sized_words(sizeof thread.paused_since))) {
    publish(thread, format::write_sized(thread.words() + thread.cursor, RecordType::paused_since,
                                        format::bytes_of(thread.paused_since)));
  }
}

}  // namespace

void choose_fast_path(Thread& thread) {
  const bool usable = thread.excess_total == 0;
  thread.recording_gate = usable && thread.recording && uses_counter ? thread.window.gate : no_gate;
  // Nothing changes the gate when --delay runs out, so until then each call looks at a clock.
  const bool waits = thread.window.phase == TimerPhase::before;
  thread.paused_gate = usable && !thread.recording && !waits ? thread.window.gate : no_gate;
}

void follow_window(Thread& thread) {
  const WindowState window = window_now();
  if (window == thread.window) return;
  record_paused_frames(thread);
  thread.window = window;
  thread.recording = window.is_open();
  if (thread.recording) {
    thread.eventful = true;
    thread.due_ticks = 0;
  } else {
    note_pause(thread);
  }
  choose_fast_path(thread);
}

void run_chores(Thread& thread) {
  if (thread.now >= anchor_due_ticks()) {
    const Lock lock;
    if (thread.now >= anchor_due_ticks()) add_anchor(lock);
  }
  check_own_kernel_name(thread);
  follow_window(thread);

  // Threads are mostly named when young, so look often at first.
  constexpr std::int64_t shortest_ns = 20'000, longest_ns = 100'000'000;
  const std::uint64_t age = thread.now - std::min(thread.now, thread.birth_ticks);
  std::uint64_t wait = std::clamp(age, ticks_in(shortest_ns), ticks_in(longest_ns));
  if (thread.recording) {
    // Half of it, as the rate is not exact.
    wait = std::min(wait, ticks_in(std::clamp<std::int64_t>(time_left_ns() / 2, 0, longest_ns)));
  }
  thread.due_ticks = std::min(thread.now + wait, anchor_due_ticks());
  thread.delayed = true;
}

}  // namespace pushpop::recorder
