// Appending finished blocks to the events file, which may be a ring or have a size limit.
#pragma once

#include <cstdint>
#include <string_view>

#include "format/block.hpp"
#include "recorder/lock.hpp"

namespace pushpop::recorder {

/// What --ring leaves for the events file, or 0.
std::uint64_t ring_capacity();

/// The size of a busy thread's blocks, and of those with GPU records.
std::size_t busy_block_size();
/// The same, or 0 if a ring or a size limit has no room for another slot of that size.
std::size_t largest_earned_slot(const Lock&);

void start_event_file(const Lock&);

/// Whether --max-size leaves no room for a block that begins now. Any begun earlier is appended.
bool is_past_limit(const Lock&, bool has_filled_a_block);

/// Whether a ring would overwrite something to take a block with this much in it.
bool needs_overwriting(const Lock&, std::size_t body_size);
/// Whether it fits with no overwriting, and within --max-size.
bool has_spare_room(const Lock&, std::size_t body_size);
/// Whether even the oldest block of a ring ends after this time.
bool ring_is_newer_than(const Lock&, std::uint64_t ticks);
void count_block_as_overwritten(const Lock&);

/// Fills in the size and the checksums. Best done before taking the Lock.
void seal_block(format::BlockHeader& header, std::string_view body);

/// Appends a sealed block. If it returns false, the user has been told and the block is lost.
bool append_block(const Lock&, const format::BlockHeader& header, std::string_view body);

/// Counts the events of a block that append_block() refused.
void count_lost_events(const Lock&, std::uint64_t count);

}  // namespace pushpop::recorder
