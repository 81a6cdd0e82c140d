#include "recorder/event_file.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>

#include "recorder/clock.hpp"
#include "recorder/crash_point.hpp"
#include "recorder/definitions.hpp"
#include "recorder/options.hpp"
#include "recorder/process.hpp"
#include "recorder/regions.hpp"

namespace pushpop::recorder {
namespace {

bool past_limit;

/// Calls `transfer(offset in the file, bytes done, size)` for each side of the ring's end.
template <typename Transfer>
int for_each_side(std::uint64_t position, std::size_t size, Transfer transfer) {
  const std::uint64_t ring = process.header.ring_size;
  const std::uint64_t offset = ring != 0 ? position % ring : position;
  const std::size_t first = ring != 0 ? std::min<std::uint64_t>(size, ring - offset) : size;
  const int error = transfer(sizeof(format::FileHeader) + offset, 0, first);
  if (error != 0 || first == size) return error;
  return transfer(sizeof(format::FileHeader), first, size - first);
}

int read_header(const OpenFile& file, std::uint64_t position, format::BlockHeader& header) {
  const int error = for_each_side(
      position, sizeof header, [&](std::uint64_t at, std::size_t done, std::size_t part) {
        return file.read(at, reinterpret_cast<char*>(&header) + done, part);
      });
  return error != 0 || format::is_intact(header, process.header.id) ? error : EIO;
}

/// Gives up the oldest blocks, and tells readers, before a byte of them is overwritten.
int make_room_in_ring(const Lock& lock, const OpenFile& file, std::size_t size) {
  if (size > process.header.ring_size) return EMSGSIZE;
  format::State state = process.state;
  while (state.events_end + size - state.events_begin > process.header.ring_size) {
    format::BlockHeader oldest;
    if (const int error = read_header(file, state.events_begin, oldest)) return error;
    state.events_begin += sizeof oldest + oldest.size;
    ++state.blocks_overwritten;
  }
  if (state.events_begin != process.state.events_begin) {
    process.state = state;
    publish_state(lock);
    __atomic_thread_fence(__ATOMIC_RELEASE);  // A release store does not hold later stores back.
    crash_point("ring_advanced");
  }
  return 0;
}

std::string_view slice(std::string_view bytes, std::size_t from, std::size_t to) {
  from = std::min(from, bytes.size());
  return {bytes.data() + from, std::min(to, bytes.size()) - from};
}

int write_block(const Lock& lock, std::string_view header, std::string_view body) {
  const OpenFile file(lock, process.events_file, OpenFile::reopen);
  const std::size_t size = header.size() + body.size();
  if (process.header.ring_size != 0) {
    if (const int error = make_room_in_ring(lock, file, size)) return error;
  }
  return for_each_side(process.state.events_end, size,
                       [&](std::uint64_t at, std::size_t done, std::size_t part) {
                         const auto in_body = [&](std::size_t place) {
                           return place - std::min(place, header.size());
                         };
                         return file.write(at, slice(header, done, done + part),
                                           slice(body, in_body(done), in_body(done + part)));
                       });
}

bool fits_max_size(std::uint64_t more) {
  const format::State& state = process.state;
  const std::uint64_t used =
      sizeof(format::FileHeader) + state.events_end + state.live_size + state.definitions_size;
  return options.max_size == 0 || used + more <= options.max_size;
}

/// Ends the recording if this many more bytes would leave no room for the blocks that threads have
/// begun. Those may all stay nearly empty, so less is set aside until something fills up.
void check_max_size(const Lock& lock, std::uint64_t more, bool is_busy) {
  const std::uint64_t reserved = std::min(process.state.live_size - process.header.page_size,
                                          options.max_size / (is_busy ? 2 : 8));
  if (past_limit || fits_max_size(more + reserved)) return;
  past_limit = true;
  add_note(lock, format::EntryKind::size_limit, format::bytes_of(read_ticks()));
  say(lock, {"the recording has reached --max-size; later events are only counted"});
}

bool is_within_limit(const Lock& lock, const format::BlockHeader& header) {
  if (header.kind == format::BlockKind::thread)
    return (header.flags & format::block_flags::past_limit) == 0;
  check_max_size(lock, sizeof header + header.size, true);
  return !past_limit;
}

}  // namespace

// An eighth is left for the threads' blocks and the definitions.
std::uint64_t ring_capacity() { return options.ring_size / 4096 * 7 / 8 * 4096; }

std::size_t busy_block_size() {
  constexpr std::size_t usual = 256 << 10;
  if (options.max_size != 0) return std::min(usual, std::bit_floor(options.max_size / 16));
  return options.ring_size == 0 ? usual : std::min(usual, std::bit_floor(options.ring_size / 32));
}

std::size_t largest_earned_slot(const Lock& /*lock*/) {
  const std::size_t size = busy_block_size();
  const std::uint64_t limit = std::max(options.ring_size, options.max_size);
  if (limit == 0) return size;
  // Blocks stop growing before they use up an eighth, however many threads are busy.
  const bool fits = process.state.live_size + size <= limit / 32 * 3;
  return fits || has_free_slot(size) ? size : 0;
}

void start_event_file(const Lock& /*lock*/) { past_limit = false; }

bool is_past_limit(const Lock& lock, bool has_filled_a_block) {
  check_max_size(lock, 0, has_filled_a_block);
  return past_limit;
}

bool needs_overwriting(const Lock& /*lock*/, std::size_t body_size) {
  const std::uint64_t used = process.state.events_end - process.state.events_begin;
  return process.header.ring_size != 0 &&
         used + sizeof(format::BlockHeader) + body_size > process.header.ring_size;
}

bool has_spare_room(const Lock& lock, std::size_t body_size) {
  return !needs_overwriting(lock, body_size) &&
         fits_max_size(sizeof(format::BlockHeader) + body_size);
}

bool ring_is_newer_than(const Lock& lock, std::uint64_t ticks) {
  const OpenFile file(lock, process.events_file, OpenFile::reopen);
  format::BlockHeader oldest;
  return read_header(file, process.state.events_begin, oldest) == 0 && oldest.last_ticks > ticks;
}

void count_block_as_overwritten(const Lock& lock) {
  ++process.state.blocks_overwritten;
  publish_state(lock);
}

void seal_block(format::BlockHeader& header, std::string_view body) {
  header.size = body.size();
  header.body_checksum = format::checksum(body);
  header.checksum = format::own_checksum(header, process.header.id);
}

bool append_block(const Lock& lock, const format::BlockHeader& header, std::string_view body) {
  if (!is_within_limit(lock, header)) return false;
  crash_point("block_sealed");
  if (const int error =
          retry_if_closed([&] { return write_block(lock, format::bytes_of(header), body); })) {
    say_cannot_write(lock, error);
    return false;
  }
  crash_point("block_written");
  process.state.events_end += sizeof header + body.size();
  publish_state(lock);
  crash_point("block_committed");
  return true;
}

void count_lost_events(const Lock& /*lock*/, std::uint64_t count) {
  tally(past_limit ? format::Tally::size_limit_reached : format::Tally::write_failed,
        static_cast<std::int64_t>(count));
}

}  // namespace pushpop::recorder
