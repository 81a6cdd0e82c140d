#include "recorder/extensions/heaps.hpp"

#include <array>

#include "recorder/extensions/memory_call.hpp"

namespace pushpop::recorder {
namespace {

using format::MemoryAction;

/// The description of a CUDA array has its handle where a range has its address, and no size.
Extent extent_from(std::uint32_t type, const nvtxMemVirtualRangeDesc_t& description) {
  return {.address = handle_number(description.ptr),
          .size = type == NVTX_MEM_TYPE_VIRTUAL_ADDRESS ? description.size : 0};
}

/// Returns the new heap's handle, or 0.
std::uint64_t create_heap(const MemoryCall& call, const Extent& extent, std::string_view name) {
  LiveHeap heap{extent};
  heap.filtered_out = !passes_filters(name, domain_name(call.domain()));
  {
    const Lock lock;
    heap.sequence = next_memory_sequence(lock);
    const LiveHeap* const added = add_heap(lock, heap);
    if (added == nullptr) return 0;
    heap.handle = added->handle;
  }
  const format::HeapEntry entry{heap.handle, call.domain(), extent.address, extent.size};
  const std::uint32_t id = define(format::extension_entry::heap, format::bytes_of(entry), name);
  call.change(MemoryAction::heap_register, [&](const Lock& lock, MemoryChange& change) {
    LiveHeap* const added = find_heap(lock, heap.handle);
    if (added == nullptr) return false;
    added->id = id;
    change.describe(extent);
    change.describe_state(*added);
    return true;
  });
  return heap.handle;
}

/// The heap behind a handle. Each domain's process-wide heap is made at its first use, at an
/// address that no program can have.
std::uint64_t heap_behind(const MemoryCall& call, nvtxMemHeapHandle_t handle) {
  if (handle != nullptr) return handle_number(handle);
  static std::array<bool, max_domains> made;
  const std::uint64_t address = (std::uint64_t{0xA5FF} << 48) + call.domain();
  if (load_acquire(made[call.domain()])) return address;
  const format::HeapEntry entry{0, call.domain(), 0, 0};
  LiveHeap heap{{.address = address}};
  heap.id = define(format::extension_entry::heap, format::bytes_of(entry), "process");
  heap.filtered_out = !passes_filters("process", domain_name(call.domain()));
  const Lock lock;
  heap.sequence = next_memory_sequence(lock);
  store_release(made[call.domain()],
                find_heap(lock, address) != nullptr || add_heap(lock, heap) != nullptr);
  return address;
}

void release_regions(const MemoryCall& call, MemoryAction action, std::uint64_t handle) {
  call.change(action, [&](const Lock& lock, MemoryChange& change) {
    LiveHeap* const heap = find_heap(lock, handle);
    if (heap == nullptr) return false;
    empty_heap(lock, *heap, change.record.sequence);
    if (heap->size != 0) change.describe(*heap);
    change.describe_state(*heap);
    if (action == MemoryAction::heap_unregister) remove_heap(lock, *heap);
    return true;
  });
}

void describe_region(const Lock& lock, const LiveRegion& region, MemoryChange& change) {
  change.record.region = region.sequence;
  change.describe(region);
  change.describe_state(*find_heap(lock, region.heap));
}

bool release_region(const Lock& lock, LiveRegion* region, MemoryChange& change) {
  if (region == nullptr) return false;
  const LiveRegion released = *region;
  remove_region(lock, *region);
  describe_region(lock, released, change);
  return true;
}

/// Returns the new region's handle, or 0.
std::uint64_t create_region(const MemoryCall& call, std::uint64_t heap, std::uint32_t type,
                            const Extent& extent) {
  std::uint64_t handle = 0;
  bool occupied = false;
  const auto add = [&](const Lock& lock, MemoryChange& change) {
    if (find_heap(lock, heap) == nullptr) return false;
    // An address that a heap hands out again was released, whether or not the program said so.
    LiveRegion* const earlier = type == NVTX_MEM_TYPE_VIRTUAL_ADDRESS
                                    ? find_region_at(lock, extent.address, heap)
                                    : nullptr;
    occupied = earlier != nullptr;
    if (occupied) {
      change.record.action = MemoryAction::region_unregister;
      return release_region(lock, earlier, change);
    }
    const LiveRegion* const region =
        add_region(lock, {{0, extent.address, extent.size, change.record.sequence}, heap});
    change.filtered_out = region == nullptr;
    if (region == nullptr) return true;
    handle = region->handle;
    describe_region(lock, *region, change);
    return true;
  };
  do {
    occupied = false;
    call.change(MemoryAction::region_register, add);
  } while (occupied);
  return handle;
}

}  // namespace

nvtxMemHeapHandle_t on_heap_register(nvtxDomainHandle_t domain,
                                     const nvtxMemHeapDesc_t* description) {
  const MemoryCall call(domain);
  if (!call.accepts(description)) return nullptr;
  Event event;
  read_message(call.thread(), static_cast<std::int32_t>(description->messageType),
               description->message, event);
  Extent extent{};
  call.for_each<nvtxMemVirtualRangeDesc_t>(
      description->typeSpecificDesc, 1, description->typeSpecificDescSize,
      [&](std::size_t, const auto& range) { extent = extent_from(description->type, range); });
  return reinterpret_cast<nvtxMemHeapHandle_t>(create_heap(call, extent, name_of(event)));
}

void on_heap_unregister(nvtxDomainHandle_t domain, nvtxMemHeapHandle_t heap) {
  if (const MemoryCall call(domain); call)
    release_regions(call, MemoryAction::heap_unregister, handle_number(heap));
}

void on_heap_reset(nvtxDomainHandle_t domain, nvtxMemHeapHandle_t heap) {
  if (const MemoryCall call(domain); call)
    release_regions(call, MemoryAction::heap_reset, heap_behind(call, heap));
}

void on_regions_register(nvtxDomainHandle_t domain, const nvtxMemRegionsRegisterBatch_t* batch) {
  const MemoryCall call(domain);
  if (!call.accepts(batch)) return;
  const std::uint64_t heap = heap_behind(call, batch->heap);
  const auto add = [&](std::size_t index, const nvtxMemVirtualRangeDesc_t& range) {
    const std::uint64_t handle =
        create_region(call, heap, batch->regionType, extent_from(batch->regionType, range));
    if (batch->regionHandleElementsOut != nullptr) {
      batch->regionHandleElementsOut[index] = reinterpret_cast<nvtxMemRegionHandle_t>(handle);
    }
  };
  call.for_each<nvtxMemVirtualRangeDesc_t>(batch->regionDescElements, batch->regionCount,
                                           batch->regionDescElementSize, add);
}

void on_regions_resize(nvtxDomainHandle_t domain, const nvtxMemRegionsResizeBatch_t* batch) {
  const MemoryCall call(domain);
  if (!call.accepts(batch)) return;
  const auto resize = [&](std::size_t, const nvtxMemVirtualRangeDesc_t& range) {
    const Extent extent = extent_from(batch->regionType, range);
    call.change(MemoryAction::region_resize, [&](const Lock& lock, MemoryChange& change) {
      LiveRegion* const region = find_region_at(lock, extent.address);
      if (region == nullptr) return false;
      find_heap(lock, region->heap)->bytes_in_use += extent.size - region->size;
      region->size = extent.size;
      describe_region(lock, *region, change);
      return true;
    });
  };
  call.for_each<nvtxMemVirtualRangeDesc_t>(batch->regionDescElements, batch->regionDescCount,
                                           batch->regionDescElementSize, resize);
}

void on_regions_unregister(nvtxDomainHandle_t domain,
                           const nvtxMemRegionsUnregisterBatch_t* batch) {
  const MemoryCall call(domain);
  if (!call.accepts(batch)) return;
  const auto release = [&](std::size_t, nvtxMemRegionRef_t reference) {
    call.change(MemoryAction::region_unregister, [&](const Lock& lock, MemoryChange& change) {
      return release_region(lock, find_referenced_region(lock, batch->refType, reference), change);
    });
  };
  call.for_each<nvtxMemRegionRef_t>(batch->refElements, batch->refCount, batch->refElementSize,
                                    release);
}

void on_regions_name(nvtxDomainHandle_t domain, const nvtxMemRegionsNameBatch_t* batch) {
  const MemoryCall call(domain);
  if (!call.accepts(batch)) return;
  const auto name = [&](std::size_t, const nvtxMemRegionNameDesc_t& naming) {
    Event event;
    read_message(call.thread(), static_cast<std::int32_t>(naming.nameType), naming.name, event);
    const auto describe = [&](const Lock& lock, MemoryChange& change) {
      const LiveRegion* const region =
          find_referenced_region(lock, naming.regionRefType, naming.region);
      if (region != nullptr) describe_region(lock, *region, change);
      // NVTX lets a program name memory that it never registered, such as cudaMalloc's.
      if (region == nullptr) change.record.address = handle_number(naming.region.pointer);
      return region != nullptr || naming.regionRefType != NVTX_MEM_REGION_REF_TYPE_HANDLE;
    };
    call.change(MemoryAction::region_name, describe, name_of(event));
  };
  call.for_each<nvtxMemRegionNameDesc_t>(batch->regionElements, batch->regionCount,
                                         batch->regionElementSize, name);
}

void on_mark_initialized(nvtxDomainHandle_t domain, void* /*stream*/,
                         std::uint8_t /*is_per_thread_stream*/,
                         const nvtxMemMarkInitializedBatch_v1* given) {
  // It has the same members.
  const auto* const batch = reinterpret_cast<const nvtxMemRegionsResizeBatch_t*>(given);
  const MemoryCall call(domain);
  if (!call.accepts(batch)) return;
  const auto note = [&](std::size_t, const nvtxMemVirtualRangeDesc_t& range) {
    call.change(MemoryAction::region_initialized, [&](const Lock&, MemoryChange& change) {
      change.describe(extent_from(batch->regionType, range));
      return true;
    });
  };
  call.for_each<nvtxMemVirtualRangeDesc_t>(batch->regionDescElements, batch->regionDescCount,
                                           batch->regionDescElementSize, note);
}

}  // namespace pushpop::recorder
