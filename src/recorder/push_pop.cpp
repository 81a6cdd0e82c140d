#include "recorder/push_pop.hpp"

#include <algorithm>
#include <utility>

#include "recorder/block_writer.hpp"
#include "recorder/process.hpp"

namespace pushpop::recorder {
namespace {

using format::RecordType;
using format::Word;

/// A signal handler's ranges lie inside those that the interrupted code has open.
int depth_for_program(const Thread& thread, std::uint32_t domain) {
  std::uint32_t depth = 0;
  for (const Thread* outer = &thread; outer != nullptr; outer = outer->interrupted) {
    depth += outer->depths[domain];
  }
  return static_cast<int>(depth & INT32_MAX);
}

/// Reserves room for the whole event, and gives its label.
LabelValue prepare_event(Thread& thread, const Event& event) {
  const std::size_t words = label_words(event) + time_words + attachment_words(event) + 1;
  return reserve(thread, words) ? find_label(thread, event) : label_dropped;
}

void record_push(Thread& thread, const Event& event, Frame& frame) {
  // The recorder's own slow work is not the range's.
  if (thread.delayed) thread.now = std::max(read_ticks(), thread.last_ticks);
  const bool is_short = frame.label < format::short_labels;
  Word* out = thread.words() + thread.cursor;
  const std::uint64_t ticks = write_time(thread, out, is_short ? format::short_push_ticks : 1);
  frame.start_ticks = thread.now;
  frame.attachments = out - thread.words();
  frame.origin = thread.sequence;
  out = write_attachments(out, event);
  *out++ = is_short ? format::short_push(frame.label, ticks)
                    : format::record_word(RecordType::push, frame.label);
  publish(thread, out);
}

void record_pop(Thread& thread, const Frame& frame, std::span<const Blob> blobs) {
  if (!thread.recording) stamp(thread);
  constexpr std::size_t pop_words = format::sized_words(sizeof(format::PausedPopRecord));
  if (!reserve(thread, time_words + attachment_words(blobs) + pop_words)) {
    // The pop must be there, or later ones would close the wrong ranges.
    blobs = {};
    if (!reserve(thread, time_words + pop_words)) return;
  }
  if (!frame.is_in_records()) return;
  const auto above =
      static_cast<Word>(std::count_if(&frame + 1, &std::as_const(*thread.top) + 1,
                                      [](const Frame& f) { return f.is_in_records(); }));
  Word* out = thread.words() + thread.cursor;
  if (thread.recording) {
    const std::uint64_t ticks = write_time(thread, out, above == 0 ? format::short_pop_ticks : 1);
    out = write_attachments(out, blobs);
    *out++ = above == 0 ? format::short_pop(ticks) : format::record_word(RecordType::pop, above);
  } else {
    cover(thread, thread.now);
    const format::PausedPopRecord record{thread.now, above};
    out = format::write_sized(write_attachments(out, blobs), RecordType::paused_pop,
                              format::bytes_of(record));
  }
  publish(thread, out);
}

void change_excess(Thread& thread, std::uint32_t domain, int change) {
  thread.excess[domain] += change;
  thread.excess_total += change;
  choose_fast_path(thread);
}

}  // namespace

int push(Thread& thread, const Event& event) {
  const std::uint32_t domain = event.label.domain;
  const int depth = depth_for_program(thread, domain);
  ++thread.depths[domain];
  if (thread.is_stack_full() || (thread.excess_total != 0 && thread.excess[domain] != 0)) {
    tally(format::Tally::stack_too_deep);
    // Only the first, or a loop with no pop would fill the recording.
    if (thread.excess_total == 0) record_mistake(thread, format::Mistake::stack_too_deep);
    change_excess(thread, domain, 1);
    return depth;
  }

  Frame frame{.state = domain};
  LabelValue label = prepare_event(thread, event);
  if ((label & label_captures) != 0 && begin_capture()) {
    frame.state |= Frame::captures;
    follow_window(thread);
    stamp(thread);
    label = prepare_event(thread, event);
  }
  frame.label = label & label_number_mask;
  if ((label & label_dropped) != 0) {
    frame.state |= Frame::dropped;
  } else if (thread.recording) {
    record_push(thread, event, frame);
  } else {
    frame.state |= Frame::paused;
  }
  *++thread.top = frame;
  if ((frame.state & Frame::paused) != 0) {
    ++thread.paused_count;
    show_paused_frames(thread);
  }
  return depth;
}

int pop(Thread& thread, std::uint32_t domain, std::span<const Blob> blobs) {
  if (thread.depths[domain] == 0) {
    record_mistake(thread, format::Mistake::pop_without_push);
    return depth_error;
  }
  --thread.depths[domain];
  if (thread.excess_total != 0 && thread.excess[domain] != 0) {
    change_excess(thread, domain, -1);
    return depth_for_program(thread, domain);
  }

  Frame* frame = thread.top;
  while (frame->domain() != domain) --frame;
  if (frame->is_in_records()) record_pop(thread, *frame, blobs);
  const std::uint32_t state = frame->state;
  std::copy(frame + 1, thread.top + 1, frame);
  --thread.top;
  if ((state & Frame::paused) != 0) {
    --thread.paused_count;
    show_paused_frames(thread);
  }
  if ((state & Frame::captures) != 0) end_capture();
  return depth_for_program(thread, domain);
}

void mark(Thread& thread, const Event& event) {
  const LabelValue label = prepare_event(thread, event);
  if (!thread.recording || (label & label_dropped) != 0) return;
  Word* out = thread.words() + thread.cursor;
  write_time(thread, out);
  out = write_attachments(out, event);
  *out++ = format::record_word(RecordType::mark, label & label_number_mask);
  publish(thread, out);
}

}  // namespace pushpop::recorder
