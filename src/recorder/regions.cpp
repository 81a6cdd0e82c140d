#include "recorder/regions.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "recorder/crash_point.hpp"
#include "recorder/memory.hpp"
#include "recorder/process.hpp"

namespace pushpop::recorder {
namespace {

struct FreeSlot {
  format::Slot slot;
  FreeSlot* next;
};

std::array<FreeSlot*, 64> free_slots;  // By the logarithm of their size.
std::size_t regions_in_use;

}  // namespace

Region add_region(const Lock& lock, format::RegionKind kind, std::size_t size,
                  std::uint32_t cell_size) {
  Region region{.size = std::max(size, page_size())};
  const int error = retry_if_closed([&] {
    return OpenFile(lock, process.live_file, OpenFile::reopen)
        .map_zeroed(process.state.live_size, region.size, region.memory);
  });
  if (error != 0) {
    say_cannot_write(lock, error);
    region.memory = map_memory(region.size);
    if (region.memory != nullptr) tally(format::Tally::unprotected_threads);
    return region;
  }
  auto& header = *static_cast<format::RegionHeader*>(region.memory);
  header = {kind, cell_size, region.size, 0};
  header.checksum = format::own_checksum(header, process.header.id);
  crash_point("region_mapped");
  process.state.live_size += region.size;
  publish_state(lock);
  ++regions_in_use;
  region.in_file = true;
  return region;
}

Region acquire_slot(const Lock& lock, std::size_t size) {
  size = std::max(size, page_size());
  FreeSlot*& first = free_slots[std::countr_zero(size)];
  if (first == nullptr) return add_region(lock, format::RegionKind::slot, size, 0);
  const Region region{first, size, true};
  first = first->next;
  ++regions_in_use;
  return region;
}

bool has_free_slot(std::size_t size) {
  return free_slots[std::countr_zero(std::max(size, page_size()))] != nullptr;
}

void release_slot(const Lock& /*lock*/, const Region& slot) {
  if (slot.memory == nullptr) return;
  if (!slot.in_file) {
    munmap(slot.memory, slot.size);
    tally(format::Tally::unprotected_threads, -1);
    return;
  }
  auto* const freed = static_cast<FreeSlot*>(slot.memory);
  store_release(freed->slot.head.owner, 0);
  store_release(freed->slot.head.length, 0);
  // A reader that is copying the old block finds its header changed, and starts again.
  freed->slot.block.checksum = 0;
  __atomic_thread_fence(__ATOMIC_RELEASE);
  FreeSlot*& first = free_slots[std::countr_zero(slot.size)];
  freed->next = first;
  first = freed;
  --regions_in_use;
}

void trim_live_file(const Lock& lock) {
  if (regions_in_use != 0) return;
  for (FreeSlot*& first : free_slots) {
    while (FreeSlot* const slot = first) {
      first = slot->next;
      munmap(slot, slot->slot.region.size);
    }
  }
  process.state.live_size = page_size();
  publish_state(lock);
  OpenFile(lock, process.live_file, OpenFile::reopen).truncate(process.state.live_size);
}

void forget_regions(const Lock& /*lock*/) {
  free_slots = {};
  regions_in_use = 0;
}

}  // namespace pushpop::recorder
