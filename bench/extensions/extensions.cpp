// Times one kind of NVTX call: bench_extensions KIND COUNT.
#include <nvtx3/nvToolsExtCounters.h>
#include <nvtx3/nvToolsExtMem.h>
#include <nvtx3/nvToolsExtSemanticsCounters.h>
#include <nvtx3/nvToolsExtSync.h>

#include <cstdlib>
#include <string_view>

#include "bench/timing.hpp"

namespace {

using pushpop::bench::time_beside_floor;
using pushpop::bench::Timing;

uint64_t register_four_numbers(bool last_is_name) {
  const nvtxPayloadSchemaEntry_t tag{0, NVTX_PAYLOAD_ENTRY_TYPE_UINT64, "tag"};
  const nvtxPayloadSchemaEntry_t name{NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE,
                                      NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE};
  const nvtxPayloadSchemaEntry_t entries[] = {{0, NVTX_PAYLOAD_ENTRY_TYPE_UINT64, "index"},
                                              {0, NVTX_PAYLOAD_ENTRY_TYPE_UINT64, "bytes"},
                                              {0, NVTX_PAYLOAD_ENTRY_TYPE_UINT64, "peer"},
                                              last_is_name ? name : tag};
  nvtxPayloadSchemaAttr_t schema{};
  schema.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES;
  schema.type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC;
  schema.entries = entries;
  schema.numEntries = 4;
  return nvtxPayloadSchemaRegister(nullptr, &schema);
}

Timing time_ranges(uint64_t count, bool with_payload) {
  uint64_t numbers[4] = {0, 4096, 1, 7};
  const nvtxPayloadData_t blobs[] = {{register_four_numbers(false), sizeof numbers, numbers}};
  nvtxEventAttributes_t attributes{NVTX_VERSION, sizeof attributes};
  attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  attributes.message.registered = nvtxDomainRegisterStringA(nullptr, "send");
  if (with_payload) {
    NVTX_PAYLOAD_EVTATTR_SET_MULTIPLE(attributes, blobs)
  }
  return time_beside_floor(count, [&](uint64_t index) {
    numbers[0] = index;
    nvtxDomainRangePushEx(nullptr, &attributes);
    nvtxDomainRangePop(nullptr);
  });
}

Timing time_ranges_named_by_payload(uint64_t count) {
  uint64_t numbers[4] = {0, 4096, 1,
                         reinterpret_cast<uintptr_t>(nvtxDomainRegisterStringA(nullptr, "send"))};
  const nvtxPayloadData_t blob{register_four_numbers(true), sizeof numbers, numbers};
  return time_beside_floor(count, [&](uint64_t index) {
    numbers[0] = index;
    nvtxRangePushPayload(nullptr, &blob, 1);
    nvtxDomainRangePop(nullptr);
  });
}

Timing time_samples(uint64_t count, uint64_t flags) {
  const nvtxSemanticsCounter_t semantics{
      {sizeof semantics, NVTX_SEMANTIC_ID_COUNTERS_V1, 2, nullptr}, flags, nullptr, 1, 1};
  const nvtxCounterAttr_t attributes{
      sizeof attributes, NVTX_PAYLOAD_ENTRY_TYPE_INT64, "depth", nullptr, 0, &semantics.header};
  const uint64_t counter = nvtxCounterRegister(nullptr, &attributes);
  return time_beside_floor(count, [&](uint64_t index) {
    nvtxCounterSampleInt64(nullptr, counter, static_cast<int64_t>(index));
  });
}

Timing time_locks(uint64_t count) {
  const nvtxSyncUserAttributes_t attributes{
      NVTX_VERSION, sizeof attributes, NVTX_MESSAGE_TYPE_ASCII, {"lock"}};
  nvtxSyncUser_t lock = nvtxDomainSyncUserCreate(nullptr, &attributes);
  return time_beside_floor(count, [&](uint64_t) {
    nvtxDomainSyncUserAcquireStart(lock);
    nvtxDomainSyncUserAcquireSuccess(lock);
    nvtxDomainSyncUserReleasing(lock);
  });
}

Timing time_regions(uint64_t count) {
  nvtxMemVirtualRangeDesc_t extent{64, nullptr};
  nvtxMemRegionRef_t reference{};
  const nvtxMemRegionsRegisterBatch_t added{
      NVTX_EXT_COMPATID_MEM, sizeof added, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, nullptr, 1,
      sizeof extent,         &extent};
  const nvtxMemRegionsUnregisterBatch_t removed{
      NVTX_EXT_COMPATID_MEM, sizeof removed, NVTX_MEM_REGION_REF_TYPE_POINTER, 1,
      sizeof reference,      &reference};
  return time_beside_floor(count, [&](uint64_t index) {
    extent.ptr = reference.pointer = reinterpret_cast<void*>(64 * (index + 1));
    nvtxMemRegionsRegister(nullptr, &added);
    nvtxMemRegionsUnregister(nullptr, &removed);
  });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string_view kind = argv[1];
  const uint64_t count = std::strtoull(argv[2], nullptr, 10);
  if (kind == "plain" || kind == "payload") {
    print(time_ranges(count, kind == "payload"));
  } else if (kind == "named") {
    print(time_ranges_named_by_payload(count));
  } else if (kind == "counter" || kind == "delta") {
    print(time_samples(count, kind == "delta" ? NVTX_COUNTER_FLAG_VALUETYPE_DELTA : 0));
  } else if (kind == "lock") {
    print(time_locks(count));
  } else if (kind == "region") {
    print(time_regions(count));
  } else {
    return 2;
  }
}
