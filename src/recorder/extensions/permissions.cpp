#include "recorder/extensions/heaps.hpp"
#include "recorder/extensions/memory_call.hpp"

namespace pushpop::recorder {
namespace {

using format::MemoryAction;

// Handles are numbers: 1 for the process, then one for each device, then those that are created.
constexpr std::uint64_t process_permissions = 1;
constexpr std::uint64_t first_device_permissions = 2;
constexpr std::uint64_t first_created_permissions = 1 << 16;

std::uint64_t permissions_so_far;

bool was_issued(std::uint64_t handle) {
  return handle <= first_created_permissions + load_acquire(permissions_so_far);
}

nvtxMemPermissionsHandle_t record_permissions(nvtxDomainHandle_t domain, MemoryAction action,
                                              const format::PermissionsRecord& record) {
  if (const MemoryCall call(domain); call) {
    call.change(
        action, [&](const Lock&, MemoryChange&) { return was_issued(record.handle); },
        format::bytes_of(record));
  }
  return reinterpret_cast<nvtxMemPermissionsHandle_t>(record.handle);
}

}  // namespace

nvtxMemPermissionsHandle_t on_permissions_create(nvtxDomainHandle_t domain, std::int32_t flags) {
  const std::uint64_t handle = first_created_permissions + add_and_fetch(permissions_so_far, 1);
  return record_permissions(domain, MemoryAction::permissions_create,
                            {handle, static_cast<std::uint32_t>(flags)});
}

nvtxMemPermissionsHandle_t on_process_wide_permissions(nvtxDomainHandle_t domain) {
  return record_permissions(domain, MemoryAction::permissions_process_wide, {process_permissions});
}

nvtxMemPermissionsHandle_t on_device_wide_permissions(nvtxDomainHandle_t domain, int device) {
  const std::uint64_t handle =
      first_device_permissions + static_cast<std::uint16_t>(device) % 0x8000;
  return record_permissions(domain, MemoryAction::permissions_device_wide, {handle, 0, device});
}

void on_permissions_assign(nvtxDomainHandle_t domain,
                           const nvtxMemPermissionsAssignBatch_t* batch) {
  const MemoryCall call(domain);
  if (!call.accepts(batch)) return;
  const auto assign = [&](std::size_t, const nvtxMemPermissionsAssignRegionDesc_t& access) {
    const format::PermissionsRecord record{handle_number(batch->permissions), access.flags};
    const auto describe = [&](const Lock& lock, MemoryChange& change) {
      const LiveRegion* const region =
          find_referenced_region(lock, access.regionRefType, access.region);
      change.describe(region != nullptr ? Extent{*region}
                                        : Extent{.address = handle_number(access.region.pointer)});
      return was_issued(record.handle);
    };
    call.change(MemoryAction::permissions_assign, describe, format::bytes_of(record));
  };
  call.for_each<nvtxMemPermissionsAssignRegionDesc_t>(batch->regionElements, batch->regionCount,
                                                      batch->regionElementSize, assign);
}

void on_permissions_destroy(nvtxDomainHandle_t domain, nvtxMemPermissionsHandle_t permissions) {
  record_permissions(domain, MemoryAction::permissions_destroy, {handle_number(permissions)});
}

void on_permissions_reset(nvtxDomainHandle_t domain, nvtxMemPermissionsHandle_t permissions) {
  record_permissions(domain, MemoryAction::permissions_reset, {handle_number(permissions)});
}

void on_permissions_bind(nvtxDomainHandle_t domain, nvtxMemPermissionsHandle_t permissions,
                         std::uint32_t scope, std::uint32_t flags) {
  record_permissions(domain, MemoryAction::permissions_bind,
                     {handle_number(permissions), flags, static_cast<std::int32_t>(scope)});
}

void on_permissions_unbind(nvtxDomainHandle_t domain, std::uint32_t scope) {
  record_permissions(domain, MemoryAction::permissions_unbind,
                     {0, 0, static_cast<std::int32_t>(scope)});
}

void on_set_peer_access(nvtxDomainHandle_t domain, nvtxMemPermissionsHandle_t permissions,
                        int device, std::uint32_t flags) {
  record_permissions(domain, MemoryAction::permissions_peer_access,
                     {handle_number(permissions), flags, device});
}

}  // namespace pushpop::recorder
