#include "recorder/snapshot.hpp"

#include <algorithm>
#include <bit>

#include "recorder/process.hpp"

namespace pushpop::recorder {
namespace {

using format::RecordType;
using format::Word;

constexpr std::uint32_t not_copied = UINT32_MAX;

std::span<Word> snapshot_space;
std::array<std::uint32_t, max_block_labels> new_label_numbers;
std::array<std::uint32_t, max_open_ranges> new_label_offsets;

std::span<const Word> label_record(const Thread& thread, const Frame& frame) {
  const Word* const record = thread.words() + thread.label_offsets[frame.label];
  return {record, format::words_of(*record)};
}

std::span<const Word> attachments_of(const Thread& thread, const Frame& frame) {
  if (!frame.is_in_records()) return {};
  const Word* const begin = thread.words() + frame.attachments;
  const Word* end = begin;
  while (format::is_attachment(*end)) end += format::words_of(*end);
  return {begin, end};
}

bool make_snapshot_space(Thread& thread) {
  std::size_t words = format::sized_words(sizeof thread.paused_since);
  for (const Frame& frame : thread.open_frames()) {
    if ((frame.state & Frame::dropped) != 0) continue;
    new_label_numbers[frame.label] = not_copied;
    words += label_record(thread, frame).size() + attachments_of(thread, frame).size() +
             format::sized_words(sizeof(format::OpenRecord));
  }
  if (words <= snapshot_space.size()) return true;
  words = std::max<std::size_t>(std::bit_ceil(words), 16 << 10);
  auto* const larger = static_cast<Word*>(map_memory(words * sizeof(Word)));
  if (larger == nullptr) return false;
  // The old one is not unmapped, as a fork could then catch the two stores half done. Sizes double,
  // so all of them together are smaller than the new one.
  snapshot_space = {larger, snapshot_space.size()};
  std::atomic_signal_fence(std::memory_order_seq_cst);
  snapshot_space = {larger, words};
  return true;
}

}  // namespace

std::span<const Word> take_snapshot(const Lock& /*lock*/, Thread& thread) {
  if (!make_snapshot_space(thread)) {
    tally(format::Tally::out_of_memory);
    drop_open_frames(thread);
    return {};
  }
  Word* const begin = snapshot_space.data();
  Word* out = begin;
  const auto copy = [&out](std::span<const Word> words) {
    out = std::copy(words.begin(), words.end(), out);
  };
  std::uint32_t labels = 0;
  for (Frame& frame : thread.open_frames()) {
    if ((frame.state & Frame::dropped) != 0) continue;
    std::uint32_t& number = new_label_numbers[frame.label];
    if (number == not_copied) {
      number = labels++;
      new_label_offsets[number] = out - begin;
      copy(label_record(thread, frame));
    }
    frame.label = number;
    if (!frame.is_in_records()) continue;

    const std::span<const Word> attachments = attachments_of(thread, frame);
    frame.attachments = out - begin;
    copy(attachments);
    const bool late = (frame.state & Frame::late) != 0;
    const format::OpenRecord record{
        frame.start_ticks, frame.label, frame.origin,
        format::range_flags::carried | (late ? format::range_flags::started_paused : 0U)};
    out = format::write_sized(out, RecordType::open, format::bytes_of(record));
  }
  if (!thread.recording) {
    out = format::write_sized(out, RecordType::paused_since, format::bytes_of(thread.paused_since));
  }
  std::copy_n(new_label_offsets.begin(), labels, thread.label_offsets.begin());
  thread.label_count = labels;
  return {begin, out};
}

void drop_open_frames(Thread& thread) {
  for (Frame& frame : thread.open_frames()) {
    frame.state = (frame.state & ~(Frame::paused | Frame::late)) | Frame::dropped;
  }
  thread.paused_count = 0;
  thread.label_count = 0;
}

}  // namespace pushpop::recorder
