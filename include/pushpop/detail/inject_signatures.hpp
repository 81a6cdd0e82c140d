// The signature and the name of each of NVTX's 105 callbacks.
//
// They are spelt out because NVTX's own typedefs change names between releases, and those of the
// extensions exist only in clients. CUDA and OpenCL handles are void*, as NVTX passes them.
#pragma once

#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtSync.h>

#include <cstddef>
#include <cstdint>

#include "inject_ids.hpp"

// Declared rather than included: old releases of NVTX have no extension headers, and one of the
// headers needs CUDA's.
struct nvtxCounterAttr_v1;
struct nvtxCounterBatch_v1;
struct nvtxEventBatch_v1;
struct nvtxMemHeapDesc_v1;
struct nvtxMemHeap_v1;
struct nvtxMemMarkInitializedBatch_v1;
struct nvtxMemPermissionsAssignBatch_v1;
struct nvtxMemPermissions_v1;
struct nvtxMemRegionsNameBatch_v1;
struct nvtxMemRegionsRegisterBatch_v1;
struct nvtxMemRegionsResizeBatch_v1;
struct nvtxMemRegionsUnregisterBatch_v1;
struct nvtxPayloadData_v1;
struct nvtxPayloadEnumAttr_v1;
struct nvtxPayloadSchemaAttr_v1;
struct nvtxScopeAttr_v1;
struct nvtxSyncPoint_v1;
struct nvtxTimeDomainAttr_v1;

// With NVTX's own visibility, or GCC warns at the definition in a header that is included later.
#pragma GCC visibility push(internal)
struct nvtxExtModuleInfo_t;
#pragma GCC visibility pop

namespace pushpop::inject::detail {

inline constexpr size_t callback_count = 105;

template <Key>
struct Callback {
  static constexpr bool exists = false;
};

using Domain = nvtxDomainHandle_t;
using Event = const nvtxEventAttributes_t*;
using Blobs = const nvtxPayloadData_v1*;

#define PUSHPOP_DETAIL_CALLBACK(id, function, ...) \
  template <>                                      \
  struct Callback<key_of(id)> {                    \
    static constexpr bool exists = true;           \
    static constexpr const char* name = function;  \
    using Signature = __VA_ARGS__;                 \
  }
#define PUSHPOP_DETAIL_CORE(group, id, ...) \
  PUSHPOP_DETAIL_CALLBACK(NVTX_CBID_##group##_##id, "nvtx" #id, __VA_ARGS__)
#define PUSHPOP_DETAIL_PAYLOAD(id, ...) \
  PUSHPOP_DETAIL_CALLBACK(Payload::id, "nvtx" #id, __VA_ARGS__)
#define PUSHPOP_DETAIL_COUNTER(id, ...) \
  PUSHPOP_DETAIL_CALLBACK(Counter::id, "nvtxCounter" #id, __VA_ARGS__)
#define PUSHPOP_DETAIL_MEMORY(id, ...) \
  PUSHPOP_DETAIL_CALLBACK(Memory::id, "nvtxMem" #id, __VA_ARGS__)

PUSHPOP_DETAIL_CORE(CORE, MarkEx, void(Event));
PUSHPOP_DETAIL_CORE(CORE, MarkA, void(const char*));
PUSHPOP_DETAIL_CORE(CORE, MarkW, void(const wchar_t*));
PUSHPOP_DETAIL_CORE(CORE, RangeStartEx, nvtxRangeId_t(Event));
PUSHPOP_DETAIL_CORE(CORE, RangeStartA, nvtxRangeId_t(const char*));
PUSHPOP_DETAIL_CORE(CORE, RangeStartW, nvtxRangeId_t(const wchar_t*));
PUSHPOP_DETAIL_CORE(CORE, RangeEnd, void(nvtxRangeId_t));
PUSHPOP_DETAIL_CORE(CORE, RangePushEx, int(Event));
PUSHPOP_DETAIL_CORE(CORE, RangePushA, int(const char*));
PUSHPOP_DETAIL_CORE(CORE, RangePushW, int(const wchar_t*));
PUSHPOP_DETAIL_CORE(CORE, RangePop, int());
PUSHPOP_DETAIL_CORE(CORE, NameCategoryA, void(uint32_t, const char*));
PUSHPOP_DETAIL_CORE(CORE, NameCategoryW, void(uint32_t, const wchar_t*));
PUSHPOP_DETAIL_CORE(CORE, NameOsThreadA, void(uint32_t, const char*));
PUSHPOP_DETAIL_CORE(CORE, NameOsThreadW, void(uint32_t, const wchar_t*));

PUSHPOP_DETAIL_CORE(CUDA, NameCuDeviceA, void(int, const char*));
PUSHPOP_DETAIL_CORE(CUDA, NameCuDeviceW, void(int, const wchar_t*));
PUSHPOP_DETAIL_CORE(CUDA, NameCuContextA, void(void*, const char*));
PUSHPOP_DETAIL_CORE(CUDA, NameCuContextW, void(void*, const wchar_t*));
PUSHPOP_DETAIL_CORE(CUDA, NameCuStreamA, void(void*, const char*));
PUSHPOP_DETAIL_CORE(CUDA, NameCuStreamW, void(void*, const wchar_t*));
PUSHPOP_DETAIL_CORE(CUDA, NameCuEventA, void(void*, const char*));
PUSHPOP_DETAIL_CORE(CUDA, NameCuEventW, void(void*, const wchar_t*));

PUSHPOP_DETAIL_CORE(OPENCL, NameClDeviceA, void(void*, const char*));
PUSHPOP_DETAIL_CORE(OPENCL, NameClDeviceW, void(void*, const wchar_t*));
PUSHPOP_DETAIL_CORE(OPENCL, NameClContextA, void(void*, const char*));
PUSHPOP_DETAIL_CORE(OPENCL, NameClContextW, void(void*, const wchar_t*));
PUSHPOP_DETAIL_CORE(OPENCL, NameClCommandQueueA, void(void*, const char*));
PUSHPOP_DETAIL_CORE(OPENCL, NameClCommandQueueW, void(void*, const wchar_t*));
PUSHPOP_DETAIL_CORE(OPENCL, NameClMemObjectA, void(void*, const char*));
PUSHPOP_DETAIL_CORE(OPENCL, NameClMemObjectW, void(void*, const wchar_t*));
PUSHPOP_DETAIL_CORE(OPENCL, NameClSamplerA, void(void*, const char*));
PUSHPOP_DETAIL_CORE(OPENCL, NameClSamplerW, void(void*, const wchar_t*));
PUSHPOP_DETAIL_CORE(OPENCL, NameClProgramA, void(void*, const char*));
PUSHPOP_DETAIL_CORE(OPENCL, NameClProgramW, void(void*, const wchar_t*));
PUSHPOP_DETAIL_CORE(OPENCL, NameClEventA, void(void*, const char*));
PUSHPOP_DETAIL_CORE(OPENCL, NameClEventW, void(void*, const wchar_t*));

PUSHPOP_DETAIL_CORE(CUDART, NameCudaDeviceA, void(int, const char*));
PUSHPOP_DETAIL_CORE(CUDART, NameCudaDeviceW, void(int, const wchar_t*));
PUSHPOP_DETAIL_CORE(CUDART, NameCudaStreamA, void(void*, const char*));
PUSHPOP_DETAIL_CORE(CUDART, NameCudaStreamW, void(void*, const wchar_t*));
PUSHPOP_DETAIL_CORE(CUDART, NameCudaEventA, void(void*, const char*));
PUSHPOP_DETAIL_CORE(CUDART, NameCudaEventW, void(void*, const wchar_t*));

PUSHPOP_DETAIL_CORE(CORE2, DomainMarkEx, void(Domain, Event));
PUSHPOP_DETAIL_CORE(CORE2, DomainRangeStartEx, nvtxRangeId_t(Domain, Event));
PUSHPOP_DETAIL_CORE(CORE2, DomainRangeEnd, void(Domain, nvtxRangeId_t));
PUSHPOP_DETAIL_CORE(CORE2, DomainRangePushEx, int(Domain, Event));
PUSHPOP_DETAIL_CORE(CORE2, DomainRangePop, int(Domain));
PUSHPOP_DETAIL_CORE(CORE2, DomainResourceCreate,
                    nvtxResourceHandle_t(Domain, nvtxResourceAttributes_t*));
PUSHPOP_DETAIL_CORE(CORE2, DomainResourceDestroy, void(nvtxResourceHandle_t));
PUSHPOP_DETAIL_CORE(CORE2, DomainNameCategoryA, void(Domain, uint32_t, const char*));
PUSHPOP_DETAIL_CORE(CORE2, DomainNameCategoryW, void(Domain, uint32_t, const wchar_t*));
PUSHPOP_DETAIL_CORE(CORE2, DomainRegisterStringA, nvtxStringHandle_t(Domain, const char*));
PUSHPOP_DETAIL_CORE(CORE2, DomainRegisterStringW, nvtxStringHandle_t(Domain, const wchar_t*));
PUSHPOP_DETAIL_CORE(CORE2, DomainCreateA, Domain(const char*));
PUSHPOP_DETAIL_CORE(CORE2, DomainCreateW, Domain(const wchar_t*));
PUSHPOP_DETAIL_CORE(CORE2, DomainDestroy, void(Domain));
PUSHPOP_DETAIL_CORE(CORE2, Initialize, void(const void*));

PUSHPOP_DETAIL_CORE(SYNC, DomainSyncUserCreate,
                    nvtxSyncUser_t(Domain, const nvtxSyncUserAttributes_t*));
PUSHPOP_DETAIL_CORE(SYNC, DomainSyncUserDestroy, void(nvtxSyncUser_t));
PUSHPOP_DETAIL_CORE(SYNC, DomainSyncUserAcquireStart, void(nvtxSyncUser_t));
PUSHPOP_DETAIL_CORE(SYNC, DomainSyncUserAcquireFailed, void(nvtxSyncUser_t));
PUSHPOP_DETAIL_CORE(SYNC, DomainSyncUserAcquireSuccess, void(nvtxSyncUser_t));
PUSHPOP_DETAIL_CORE(SYNC, DomainSyncUserReleasing, void(nvtxSyncUser_t));

PUSHPOP_DETAIL_PAYLOAD(PayloadSchemaRegister, uint64_t(Domain, const nvtxPayloadSchemaAttr_v1*));
PUSHPOP_DETAIL_PAYLOAD(PayloadEnumRegister, uint64_t(Domain, const nvtxPayloadEnumAttr_v1*));
PUSHPOP_DETAIL_PAYLOAD(MarkPayload, void(Domain, Blobs, size_t));
PUSHPOP_DETAIL_PAYLOAD(RangePushPayload, int(Domain, Blobs, size_t));
PUSHPOP_DETAIL_PAYLOAD(RangePopPayload, int(Domain, Blobs, size_t));
PUSHPOP_DETAIL_PAYLOAD(RangeStartPayload, nvtxRangeId_t(Domain, Blobs, size_t));
PUSHPOP_DETAIL_PAYLOAD(RangeEndPayload, void(Domain, nvtxRangeId_t, Blobs, size_t));
PUSHPOP_DETAIL_PAYLOAD(DomainIsEnabled, uint8_t(Domain));
PUSHPOP_DETAIL_PAYLOAD(TimestampGet, int64_t());
PUSHPOP_DETAIL_PAYLOAD(TimeDomainRegister, uint64_t(Domain, const nvtxTimeDomainAttr_v1*));
PUSHPOP_DETAIL_PAYLOAD(TimerSource, void(Domain, uint64_t, uint64_t, int64_t (*)()));
PUSHPOP_DETAIL_PAYLOAD(TimerSourceWithData,
                       void(Domain, uint64_t, uint64_t, int64_t (*)(void*), void*));
PUSHPOP_DETAIL_PAYLOAD(ScopeRegister, uint64_t(Domain, const nvtxScopeAttr_v1*));
PUSHPOP_DETAIL_PAYLOAD(TimeSyncPoint, void(Domain, uint64_t, uint64_t, int64_t, int64_t));
PUSHPOP_DETAIL_PAYLOAD(TimeSyncPointTable,
                       void(Domain, uint64_t, uint64_t, const nvtxSyncPoint_v1*, size_t));
PUSHPOP_DETAIL_PAYLOAD(TimestampConversionFactor,
                       void(Domain, uint64_t, uint64_t, double, int64_t, int64_t));
PUSHPOP_DETAIL_PAYLOAD(EventSubmit, void(Domain, Blobs, size_t));
PUSHPOP_DETAIL_PAYLOAD(EventBatchSubmit, void(Domain, const nvtxEventBatch_v1*));

PUSHPOP_DETAIL_COUNTER(Register, uint64_t(Domain, const nvtxCounterAttr_v1*));
PUSHPOP_DETAIL_COUNTER(SampleInt64, void(Domain, uint64_t, int64_t));
PUSHPOP_DETAIL_COUNTER(SampleFloat64, void(Domain, uint64_t, double));
PUSHPOP_DETAIL_COUNTER(Sample, void(Domain, uint64_t, const void*, size_t));
PUSHPOP_DETAIL_COUNTER(SampleNoValue, void(Domain, uint64_t, uint8_t));
PUSHPOP_DETAIL_COUNTER(BatchSubmit, void(Domain, const nvtxCounterBatch_v1*));

PUSHPOP_DETAIL_MEMORY(HeapRegister, nvtxMemHeap_v1*(Domain, const nvtxMemHeapDesc_v1*));
PUSHPOP_DETAIL_MEMORY(HeapUnregister, void(Domain, nvtxMemHeap_v1*));
PUSHPOP_DETAIL_MEMORY(HeapReset, void(Domain, nvtxMemHeap_v1*));
PUSHPOP_DETAIL_MEMORY(RegionsRegister, void(Domain, const nvtxMemRegionsRegisterBatch_v1*));
PUSHPOP_DETAIL_MEMORY(RegionsResize, void(Domain, const nvtxMemRegionsResizeBatch_v1*));
PUSHPOP_DETAIL_MEMORY(RegionsUnregister, void(Domain, const nvtxMemRegionsUnregisterBatch_v1*));
PUSHPOP_DETAIL_MEMORY(RegionsName, void(Domain, const nvtxMemRegionsNameBatch_v1*));
PUSHPOP_DETAIL_MEMORY(PermissionsAssign, void(Domain, const nvtxMemPermissionsAssignBatch_v1*));
PUSHPOP_DETAIL_MEMORY(PermissionsCreate, nvtxMemPermissions_v1*(Domain, int32_t));
PUSHPOP_DETAIL_MEMORY(PermissionsDestroy, void(Domain, nvtxMemPermissions_v1*));
PUSHPOP_DETAIL_MEMORY(PermissionsReset, void(Domain, nvtxMemPermissions_v1*));
PUSHPOP_DETAIL_MEMORY(PermissionsBind, void(Domain, nvtxMemPermissions_v1*, uint32_t, uint32_t));
PUSHPOP_DETAIL_MEMORY(PermissionsUnbind, void(Domain, uint32_t));
PUSHPOP_DETAIL_MEMORY(CudaGetProcessWidePermissions, nvtxMemPermissions_v1*(Domain));
PUSHPOP_DETAIL_MEMORY(CudaGetDeviceWidePermissions, nvtxMemPermissions_v1*(Domain, int));
PUSHPOP_DETAIL_MEMORY(CudaSetPeerAccess, void(Domain, nvtxMemPermissions_v1*, int, uint32_t));
PUSHPOP_DETAIL_MEMORY(CudaMarkInitialized,
                      void(Domain, void*, uint8_t, const nvtxMemMarkInitializedBatch_v1*));

#undef PUSHPOP_DETAIL_MEMORY
#undef PUSHPOP_DETAIL_COUNTER
#undef PUSHPOP_DETAIL_PAYLOAD
#undef PUSHPOP_DETAIL_CORE
#undef PUSHPOP_DETAIL_CALLBACK

}  // namespace pushpop::inject::detail
