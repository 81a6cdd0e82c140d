#include "trace/recording/find_blocks.hpp"

#include <memory>

namespace pushpop::trace {
namespace {

// A ring can wrap while its reader is held up, but seldom does so every time.
constexpr int tries_on_a_turning_ring = 4;

/// Returns false if the ring overwrote every block before it was copied.
bool index_events(RecordedProcess& recorded, const LiveFile& live, bool is_turning,
                  const LoadContext& context, DamageLog& damage, FoundBlocks& found) {
  if (!found.state) {
    found.appended = recorded.events.index(0, recorded.events.size(), damage);
    return true;
  }
  format::State& state = *found.state;
  if (is_turning) {
    recorded.events.freeze(context.ring_copies);
    // What the process has given up since may have been overwritten during the copy.
    const format::State later = live.read_state().value_or(state);
    state.events_begin = later.events_begin;
    state.blocks_overwritten = later.blocks_overwritten;
  }
  found.appended = recorded.events.index(state.events_begin, state.events_end, damage);
  return state.events_begin == 0 || state.events_begin < state.events_end;
}

/// For threads caught between two blocks, the one that has their open ranges. Returns false if one
/// has been overwritten.
bool add_last_blocks(const RecordedProcess& recorded, bool is_turning, FoundBlocks& found) {
  bool has_all = true;
  for (const LiveSlot& slot : found.slots) {
    if (slot.block || !slot.last_block) continue;
    std::optional<BlockRef> block = recorded.events.block_at(*slot.last_block);
    if (block && is_turning) {
      auto words = std::make_shared<Words>();
      if (block->header.stream == slot.stream && recorded.read_block(*block, *words)) {
        block->copy = std::move(words);
      } else {
        block.reset();
      }
    }
    if (block) found.appended.push_back(*block);
    has_all = has_all && block.has_value();
  }
  return has_all;
}

}  // namespace

FoundBlocks find_blocks(RecordedProcess& recorded, LiveFile& live, bool is_changing,
                        const LoadContext& context, DamageLog& damage) {
  const bool is_turning = is_changing && recorded.header.ring_size != 0;
  for (int tries = 1;; ++tries) {
    FoundBlocks found{live.read_slots(), live.read_state(), {}};
    const bool kept_up = context.only_live_blocks
                             ? add_last_blocks(recorded, is_turning, found)
                             : index_events(recorded, live, is_turning, context, damage, found);
    if (kept_up || !is_turning || tries == tries_on_a_turning_ring) return found;
  }
}

}  // namespace pushpop::trace
