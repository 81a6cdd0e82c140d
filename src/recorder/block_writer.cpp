#include "recorder/block_writer.hpp"

#include <bit>

#include "recorder/event_file.hpp"
#include "recorder/process.hpp"
#include "recorder/snapshot.hpp"

namespace pushpop::recorder {
namespace {

using format::Word;

// Small, for the many threads that record little. A thread that fills its block gets a larger one.
constexpr std::size_t first_slot_size = 16 << 10;

std::string_view published_bytes(const Thread& thread) {
  const std::uint64_t length = load_acquire(thread.slot->head.length) / format::guard - 1;
  return {reinterpret_cast<const char*>(thread.words()), length * sizeof(Word)};
}

format::BlockHeader sealed_header(const Thread& thread, std::uint32_t flags) {
  format::BlockHeader header = thread.slot->block;
  header.flags |= thread.block_flags | flags;
  header.earliest_ticks = thread.earliest_ticks;
  header.last_ticks = std::max(thread.last_ticks, thread.latest_ticks);
  if (flags != 0) header.last_ticks = std::max(header.last_ticks, read_ticks());
  seal_block(header, published_bytes(thread));
  return header;
}

bool append_own_block(const Lock& lock, Thread& thread, const format::BlockHeader& header) {
  flush_definitions(lock);
  const std::uint64_t position = process.state.events_end;
  if (!append_block(lock, header, published_bytes(thread))) return false;
  thread.last_block = position + 1;
  store_release(thread.slot->head.last_block, thread.last_block * format::guard);
  return true;
}

void count_own_block_as_lost(const Lock& lock, const Thread& thread) {
  count_lost_events(lock, format::count_events(thread.words(), thread.words() + thread.cursor));
}

/// Whether a ring would have overwritten the block by now, had its idle thread not sat on it.
bool is_outdated(const Lock& lock, Thread& thread) {
  return thread.open_frames().empty() && thread.last_block <= process.state.events_begin &&
         needs_overwriting(lock, thread.cursor * sizeof(Word)) &&
         ring_is_newer_than(lock, std::max(thread.last_ticks, thread.latest_ticks));
}

/// The slot for the next block: the same one, unless a larger one is needed or earned.
Region choose_slot(const Lock& lock, const Thread& thread, std::size_t words) {
  const std::size_t needed = sizeof(format::Slot) + words * sizeof(Word);
  const std::size_t earned =
      thread.eventful ? std::min(4 * thread.region.size, largest_earned_slot(lock)) : 0;
  const std::size_t wanted = std::max({first_slot_size, earned, std::bit_ceil(needed)});
  if (wanted <= thread.region.size || wanted > format::max_block_size) return thread.region;
  const Region larger = acquire_slot(lock, wanted);
  const bool old_one_serves = thread.region.in_file && needed <= thread.region.size;
  if (larger.in_file || (larger.memory != nullptr && !old_one_serves)) return larger;
  release_slot(lock, larger);
  return thread.region;
}

/// A slot that grew for a deep stack or large payloads may be larger than a ring can take.
std::size_t capacity_in(const Region& region, std::size_t needed_words) {
  const std::size_t all = (region.size - sizeof(format::Slot)) / sizeof(Word);
  const std::size_t ring_words = process.header.ring_size / sizeof(Word);
  return ring_words == 0 ? all : std::min(all, std::max(needed_words, ring_words / 4));
}

void begin_block(const Lock& lock, Thread& thread, const Region& region,
                 std::span<const Word> snapshot, std::size_t needed_words) {
  const Region old_region = thread.region;
  thread.region = region;
  thread.slot = static_cast<format::Slot*>(region.memory);
  thread.capacity = capacity_in(region, needed_words);
  thread.labels.next_block(thread.label_words > thread.cursor / 4 * 3);
  thread.label_words = 0;
  thread.eventful = thread.recording;
  thread.block_flags = 0;
  thread.earliest_ticks = thread.latest_ticks = thread.last_ticks;

  format::BlockHeader header{
      .flags = (thread.interrupted != nullptr ? format::block_flags::signal_handler : 0) |
               (is_past_limit(lock, thread.sequence != 0) ? format::block_flags::past_limit : 0),
      .stream = thread.stream,
      .sequence = thread.sequence,
      .restarts = thread.restarts++,
      .tid = thread.tid,
      .pthread = thread.pthread,
      .base_ticks = thread.last_ticks};
  header.checksum = format::own_checksum(header, process.header.id);

  // Until the length is set again, readers get the open ranges from the block just appended.
  format::SlotHeader& head = thread.slot->head;
  store_release(head.length, 0);
  __atomic_thread_fence(__ATOMIC_RELEASE);
  crash_point("slot_emptied");
  // A reader that is copying the old records finds this header changed, and starts again.
  thread.slot->block = header;
  __atomic_thread_fence(__ATOMIC_RELEASE);
  std::copy(snapshot.begin(), snapshot.end(), thread.words());
  show_paused_frames(thread);
  head.last_block = thread.last_block * format::guard;
  crash_point("snapshot_written");
  publish_length(thread, snapshot.size());
  store_release(head.owner, thread.stream * format::guard);
  crash_point("block_begun");
  if (old_region.memory != region.memory) release_slot(lock, old_region);
}

}  // namespace

bool next_block(Thread& thread, std::size_t words) {
  // A block that only defined the labels of paused pushes is not worth keeping.
  const bool keep = thread.slot != nullptr && thread.eventful;
  const format::BlockHeader header = keep ? sealed_header(thread, 0) : format::BlockHeader{};
  const Lock lock;
  thread.delayed = true;
  if (keep) {
    if (!append_own_block(lock, thread, header)) count_own_block_as_lost(lock, thread);
    ++thread.sequence;
  }
  std::span<const Word> snapshot = take_snapshot(lock, thread);
  // Twice, so that snapshots never take more than half of the file.
  const std::size_t needed_words = 2 * snapshot.size() + words;
  const Region region = choose_slot(lock, thread, needed_words);
  if (sizeof(format::Slot) + snapshot.size_bytes() > region.size) {
    const std::span<const Frame> frames = thread.open_frames();
    tally(format::Tally::out_of_memory,
          std::count_if(frames.begin(), frames.end(),
                        [](const Frame& frame) { return (frame.state & Frame::dropped) == 0; }));
    drop_open_frames(thread);
    snapshot = {};
  }
  if (region.memory != nullptr) begin_block(lock, thread, region, snapshot, needed_words);
  if (thread.cursor + words <= thread.capacity) return true;
  tally(format::Tally::out_of_memory);
  return false;
}

bool finish_block(const Lock& lock, Thread& thread, std::uint32_t flags) {
  if (thread.slot == nullptr) return true;
  if (is_outdated(lock, thread)) {
    if (thread.eventful) count_block_as_overwritten(lock);
  } else if (!append_own_block(lock, thread, sealed_header(thread, flags))) {
    return false;
  }
  crash_point("last_block_appended");
  thread.cursor = 0;
  abandon_block(lock, thread);
  return true;
}

void abandon_block(const Lock& lock, Thread& thread) {
  count_own_block_as_lost(lock, thread);
  release_slot(lock, thread.region);
  thread.region = {};
  thread.slot = nullptr;
  thread.cursor = thread.capacity = 0;
  thread.labels.forget();
  ++thread.sequence;
}

void copy_block_at_exit(const Lock& lock, const Thread& thread, std::uint64_t ticks) {
  if (thread.slot == nullptr) return;
  // The owner may be adding records, but cannot start another block without the Lock.
  const std::string_view body = published_bytes(thread);
  // The copy adds only a checksum, and all threads' copies could empty a ring.
  if (&thread != this_thread && thread.region.in_file && !has_spare_room(lock, body.size())) return;
  format::BlockHeader header = thread.slot->block;
  header.flags |= format::block_flags::process_exit | format::block_flags::any_time;
  header.last_ticks = ticks;
  seal_block(header, body);
  const bool appended = append_block(lock, header, body);
  if (!thread.region.in_file) {
    tally(format::Tally::unprotected_threads, -1);
    const Word* const end = thread.words() + body.size() / sizeof(Word);
    if (!appended) count_lost_events(lock, format::count_events(thread.words(), end));
  }
}

LabelValue find_label(Thread& thread, const Event& event) {
  const format::LabelRecord& label = event.label;
  LabelKey key = label.string != 0
                     ? LabelKey::of_string(label.domain, label.string + first_string_handle)
                     : LabelKey::of_text(label.domain, event.text);
  key.set_style(label.category, label.has_color != 0, label.color);
  LabelValue value = thread.labels.find(key);
  if (value != label_unknown) return value;

  const std::string_view name = name_of(event);
  value = is_capture_name(name) ? label_captures : 0;
  if (passes_filters(name, domain_name(label.domain))) {
    value |= thread.label_count;
    thread.label_offsets[thread.label_count++] = thread.cursor;
    thread.label_words += label_words(event);
    publish(thread, write_label(thread.words() + thread.cursor, event));
  } else {
    value |= label_dropped;
  }
  thread.labels.insert(key, value);
  return value;
}

void show_paused_frames(Thread& thread) {
  format::SlotHeader& head = thread.slot->head;
  std::size_t shown = 0;
  for (const Frame& frame : thread.open_frames()) {
    if (shown == std::min<std::size_t>(thread.paused_count, head.paused_labels.size())) break;
    if ((frame.state & Frame::paused) != 0)
      head.paused_labels[shown++] = frame.label * format::guard;
  }
  store_release(head.paused_count, thread.paused_count * format::guard);
}

void record_mistake(Thread& thread, format::Mistake mistake) {
  if (!thread.recording || !reserve(thread, time_words + 1)) return;
  Word* out = thread.words() + thread.cursor;
  write_time(thread, out);
  *out++ = format::record_word(format::RecordType::mistake, static_cast<Word>(mistake));
  publish(thread, out);
}

}  // namespace pushpop::recorder
