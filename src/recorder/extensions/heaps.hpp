// The memory extension: heaps, their regions, and permissions.
#pragma once

#include <nvtx3/nvToolsExtMem.h>

#include <cstdint>

struct nvtxMemMarkInitializedBatch_v1;  // Its header needs CUDA's.

namespace pushpop::recorder {

nvtxMemHeapHandle_t on_heap_register(nvtxDomainHandle_t domain,
                                     const nvtxMemHeapDesc_t* description);
void on_heap_unregister(nvtxDomainHandle_t domain, nvtxMemHeapHandle_t heap);
void on_heap_reset(nvtxDomainHandle_t domain, nvtxMemHeapHandle_t heap);

void on_regions_register(nvtxDomainHandle_t domain, const nvtxMemRegionsRegisterBatch_t* batch);
void on_regions_resize(nvtxDomainHandle_t domain, const nvtxMemRegionsResizeBatch_t* batch);
void on_regions_unregister(nvtxDomainHandle_t domain, const nvtxMemRegionsUnregisterBatch_t* batch);
void on_regions_name(nvtxDomainHandle_t domain, const nvtxMemRegionsNameBatch_t* batch);
void on_mark_initialized(nvtxDomainHandle_t domain, void* stream, std::uint8_t is_per_thread_stream,
                         const nvtxMemMarkInitializedBatch_v1* given);

// Permissions are recorded, and not enforced.
nvtxMemPermissionsHandle_t on_permissions_create(nvtxDomainHandle_t domain, std::int32_t flags);
nvtxMemPermissionsHandle_t on_process_wide_permissions(nvtxDomainHandle_t domain);
nvtxMemPermissionsHandle_t on_device_wide_permissions(nvtxDomainHandle_t domain, int device);
void on_permissions_assign(nvtxDomainHandle_t domain, const nvtxMemPermissionsAssignBatch_t* batch);
void on_permissions_destroy(nvtxDomainHandle_t domain, nvtxMemPermissionsHandle_t permissions);
void on_permissions_reset(nvtxDomainHandle_t domain, nvtxMemPermissionsHandle_t permissions);
void on_permissions_bind(nvtxDomainHandle_t domain, nvtxMemPermissionsHandle_t permissions,
                         std::uint32_t scope, std::uint32_t flags);
void on_permissions_unbind(nvtxDomainHandle_t domain, std::uint32_t scope);
void on_set_peer_access(nvtxDomainHandle_t domain, nvtxMemPermissionsHandle_t permissions,
                        int device, std::uint32_t flags);

}  // namespace pushpop::recorder
