// Callback ids, and one number (a key) for each, whatever its module.
#pragma once

#include <nvtx3/nvToolsExt.h>

#include <cstdint>
#include <type_traits>

namespace pushpop::inject {

// NVTX numbers the slots of each extension with plain macros that start at 0, so that a number does
// not say which extension it belongs to. These enums do. The order is the slot order.

/// The payload extension: `Payload::X` is the function `nvtxX`.
enum class Payload {
  PayloadSchemaRegister,
  PayloadEnumRegister,
  MarkPayload,
  RangePushPayload,
  RangePopPayload,
  RangeStartPayload,
  RangeEndPayload,
  DomainIsEnabled,
  TimestampGet,
  TimeDomainRegister,
  TimerSource,
  TimerSourceWithData,
  ScopeRegister,
  TimeSyncPoint,
  TimeSyncPointTable,
  TimestampConversionFactor,
  EventSubmit,
  EventBatchSubmit,
};

/// The counter extension: `Counter::X` is the function `nvtxCounterX`.
enum class Counter {
  Register,
  SampleInt64,
  SampleFloat64,
  Sample,
  SampleNoValue,
  BatchSubmit,
};

/// The memory extension: `Memory::X` is the function `nvtxMemX`.
enum class Memory {
  HeapRegister,
  HeapUnregister,
  HeapReset,
  RegionsRegister,
  RegionsResize,
  RegionsUnregister,
  RegionsName,
  PermissionsAssign,
  PermissionsCreate,
  PermissionsDestroy,
  PermissionsReset,
  PermissionsBind,
  PermissionsUnbind,
  CudaGetProcessWidePermissions,
  CudaGetDeviceWidePermissions,
  CudaSetPeerAccess,
  CudaMarkInitialized,
};

/// An extension, by its NVTX module id. A newer client can bring other values.
enum class Extension : uint16_t { none = 0, memory = 1, payload = 2, counters = 4 };

namespace detail {

// Bits 0-7 hold the slot, bits 8-15 the core module and bits 16-31 the extension.
using Key = uint32_t;
inline constexpr Key not_an_id = 0;

constexpr unsigned slot_of(Key key) { return key & 0xFFU; }
constexpr unsigned core_module_of(Key key) { return (key >> 8U) & 0xFFU; }
constexpr Extension extension_of(Key key) { return static_cast<Extension>(key >> 16U); }

constexpr Key base_key(NvtxCallbackModule core) { return static_cast<Key>(core) << 8U; }
constexpr Key base_key(Extension extension) { return static_cast<Key>(extension) << 16U; }

template <class Id>
inline constexpr Key base_key_of = not_an_id;
template <>
inline constexpr Key base_key_of<NvtxCallbackIdCore> = base_key(NVTX_CB_MODULE_CORE);
template <>
inline constexpr Key base_key_of<NvtxCallbackIdCuda> = base_key(NVTX_CB_MODULE_CUDA);
template <>
inline constexpr Key base_key_of<NvtxCallbackIdOpenCL> = base_key(NVTX_CB_MODULE_OPENCL);
template <>
inline constexpr Key base_key_of<NvtxCallbackIdCudaRt> = base_key(NVTX_CB_MODULE_CUDART);
template <>
inline constexpr Key base_key_of<NvtxCallbackIdCore2> = base_key(NVTX_CB_MODULE_CORE2);
template <>
inline constexpr Key base_key_of<NvtxCallbackIdSync> = base_key(NVTX_CB_MODULE_SYNC);
template <>
inline constexpr Key base_key_of<Payload> = base_key(Extension::payload);
template <>
inline constexpr Key base_key_of<Counter> = base_key(Extension::counters);
template <>
inline constexpr Key base_key_of<Memory> = base_key(Extension::memory);

template <class Id>
constexpr Key key_of([[maybe_unused]] Id id) {
  if constexpr (base_key_of<Id> == not_an_id) {
    return not_an_id;
  } else {
    const auto slot = static_cast<Key>(id);
    return slot == slot_of(slot) ? base_key_of<Id> | slot : not_an_id;
  }
}

}  // namespace detail
}  // namespace pushpop::inject
