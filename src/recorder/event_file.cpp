#include "recorder/event_file.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>

#include "recorder/crash_point.hpp"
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

/// Gives up the oldest blocks, and tells readers, before a byte of them is overwritten.
int make_room_in_ring(const Lock& lock, const OpenFile& file, std::size_t size) {
  if (size > process.header.ring_size) return EMSGSIZE;
  format::State state = process.state;
  while (state.events_end + size - state.events_begin > process.header.ring_size) {
    format::BlockHeader oldest;
    const int error =
        for_each_side(state.events_begin, sizeof oldest,
                      [&](std::uint64_t at, std::size_t done, std::size_t part) {
                        return file.read(at, reinterpret_cast<char*>(&oldest) + done, part);
                      });
    if (error != 0) return error;
    if (!format::is_intact(oldest, process.header.id)) return EIO;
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
  if (options.ring_size == 0) return size;
  // Blocks stop growing before they use up the eighth, however many threads are busy.
  const bool fits = process.state.live_size + size <= options.ring_size / 32 * 3;
  return fits || has_free_slot(size) ? size : 0;
}

void start_event_file(const Lock& /*lock*/) { past_limit = false; }

bool is_past_limit(const Lock& /*lock*/) { return past_limit; }

void seal_block(format::BlockHeader& header, std::string_view body) {
  header.size = body.size();
  header.body_checksum = format::checksum(body);
  header.checksum = format::own_checksum(header, process.header.id);
}

bool append_block(const Lock& lock, const format::BlockHeader& header, std::string_view body) {
  format::State& state = process.state;
  const std::uint64_t end = state.events_end + sizeof header + body.size();
  if (options.max_size != 0 && !past_limit &&
      sizeof(format::FileHeader) + end + state.live_size + state.definitions_size >
          options.max_size) {
    past_limit = true;
    say(lock, {"the recording has reached --max-size; later events are only counted"});
  }
  if (past_limit) return false;

  crash_point("block_sealed");
  if (const int error =
          retry_if_closed([&] { return write_block(lock, format::bytes_of(header), body); })) {
    say_cannot_write(lock, error);
    return false;
  }
  crash_point("block_written");
  state.events_end = end;
  publish_state(lock);
  crash_point("block_committed");
  return true;
}

void count_lost_events(const Lock& /*lock*/, std::uint64_t count) {
  tally(past_limit ? format::Tally::size_limit_reached : format::Tally::write_failed,
        static_cast<std::int64_t>(count));
}

}  // namespace pushpop::recorder
