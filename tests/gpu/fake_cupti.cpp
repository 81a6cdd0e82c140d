// A libcupti with no GPU, built from the real headers. The fake_* functions stand for a CUDA
// program; fake_gpu.py calls them.
//
// As in the real one, a record gets its place in a buffer at the launch and its times when the work
// has run, and a plain flush holds back every buffer with unfinished work.
#include <cupti.h>
#include <nvtx3/nvToolsExtCuda.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "abi_checks.hpp"

namespace {

struct Buffer {
  uint8_t* bytes = nullptr;
  size_t size = 0;
  size_t used = 0;
  bool unfinished = false;
};

/// The times of work that has not run. Records are packed, so these are not pointers to integers.
struct Queued {
  void (*stamp)(void* record, uint64_t start, uint64_t end);
  void* record;
  std::chrono::nanoseconds length;
};

struct Fake {
  std::recursive_mutex mutex;
  CUpti_CallbackFunc subscriber = nullptr;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  CUpti_TimestampCallbackFunc clock = [] { return uint64_t{1}; };
  bool system_thread_ids = false;
  std::set<CUpti_ActivityKind> kinds;
  std::set<std::pair<CUpti_CallbackDomain, uint32_t>> callbacks, traced_calls;
  std::list<Buffer> buffers;
  std::vector<Queued> queue;
  std::set<std::string> names;
  size_t dropped = 0;
  uint32_t correlation = 0;
  int uses = 0;
};
Fake& fake = *new Fake;

constexpr size_t record_size = 256;
constexpr auto runtime = CUPTI_CB_DOMAIN_RUNTIME_API;
constexpr auto driver = CUPTI_CB_DOMAIN_DRIVER_API;

#define RUNTIME_FUNCTION(name) \
  { {runtime, CUPTI_RUNTIME_TRACE_CBID_##name}, #name }
#define DRIVER_FUNCTION(name) \
  { {driver, CUPTI_DRIVER_TRACE_CBID_##name}, #name }
const auto& functions = *new std::map<std::pair<CUpti_CallbackDomain, uint32_t>, const char*>{
    RUNTIME_FUNCTION(cudaLaunchKernel_v7000), RUNTIME_FUNCTION(cudaMemcpyAsync_v3020),
    RUNTIME_FUNCTION(cudaMemsetAsync_v3020),  RUNTIME_FUNCTION(cudaGraphLaunch_v10000),
    RUNTIME_FUNCTION(cudaGetLastError_v3020), DRIVER_FUNCTION(cuLaunchKernel)};

template <class Action>
CUptiResult use(Action action) {
  const std::lock_guard lock(fake.mutex);
  ++fake.uses;
  action();
  return CUPTI_SUCCESS;
}

template <class Record>
Record* add_record(CUpti_ActivityKind kind) {
  static_assert(sizeof(Record) <= record_size);
  if (fake.buffers.empty() || fake.buffers.back().used + record_size > fake.buffers.back().size) {
    Buffer buffer;
    size_t max_records = 0;
    fake.request(&buffer.bytes, &buffer.size, &max_records);
    fake.buffers.push_back(buffer);
  }
  Buffer& buffer = fake.buffers.back();
  auto* record =
      new (buffer.bytes + std::exchange(buffer.used, buffer.used + record_size)) Record{};
  record->kind = kind;
  return record;
}

/// Adds work for the call that the next fake_call() records.
template <class Record, class Fill>
void add_work(CUpti_ActivityKind kind, uint32_t stream, int64_t ns, Fill fill) {
  const std::lock_guard lock(fake.mutex);
  if (!fake.kinds.contains(kind)) return;
  auto* record = add_record<Record>(kind);
  record->deviceId = 1;
  record->contextId = 2;
  record->streamId = stream;
  record->correlationId = fake.correlation + 1;
  fill(*record);
  fake.buffers.back().unfinished = true;
  const auto stamp = [](void* queued, uint64_t start, uint64_t end) {
    static_cast<Record*>(queued)->start = start;
    static_cast<Record*>(queued)->end = end;
  };
  fake.queue.push_back({stamp, record, std::chrono::nanoseconds(ns)});
}

void add_call(CUpti_ActivityKind kind, uint32_t function) {
  auto* call = add_record<CUpti_ActivityAPI>(kind);
  call->cbid = function;
  call->threadId = fake.system_thread_ids ? gettid() : static_cast<uint32_t>(pthread_self());
  call->correlationId = fake.correlation;
  call->start = fake.clock();
  call->end = fake.clock();
}

void notify(CUpti_CallbackDomain domain, uint32_t id, const void* data) {
  if (fake.callbacks.contains({domain, id})) fake.subscriber(nullptr, domain, id, data);
}

}  // namespace

extern "C" {

void fake_kernel(const char* name, uint32_t stream, int64_t ns, uint64_t node) {
  add_work<CUpti_ActivityKernel9>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, stream, ns, [&](auto& k) {
    k.name = fake.names.emplace(name).first->c_str();
    k.gridX = INT32_MAX, k.gridY = 65535, k.gridZ = 3;
    k.blockX = 4, k.blockY = 5, k.blockZ = 6;
    k.graphNodeId = node;
  });
}

void fake_copy(uint64_t bytes, bool between_devices) {
  const auto fill = [&](auto& copy) {
    copy.bytes = bytes;
    copy.copyKind =
        between_devices ? CUPTI_ACTIVITY_MEMCPY_KIND_PTOP : CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
  };
  between_devices ? add_work<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_KIND_MEMCPY2, 7, 1000, fill)
                  : add_work<CUpti_ActivityMemcpy5>(CUPTI_ACTIVITY_KIND_MEMCPY, 7, 1000, fill);
}

void fake_memset(uint64_t bytes) {
  add_work<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, 7, 1000, [&](auto& memset) {
    memset.bytes = bytes;
    memset.value = UINT32_MAX;
  });
}

/// With no name it is a launch past both APIs. Each runtime launch is first reported as the driver
/// call inside it.
void fake_call(const char* name) {
  const std::lock_guard lock(fake.mutex);
  ++fake.correlation;
  if (*name == '\0') {
    constexpr auto internal = CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API;
    if (fake.kinds.contains(internal)) add_call(internal, 0);
    return;
  }
  const bool nests = std::string_view(name) == "cudaLaunchKernel";
  for (const auto& [id, known] : functions) {
    const auto kind = id.first == driver ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME;
    if (!std::string_view(known).starts_with(name) && !(nests && id.first == driver)) continue;
    if (fake.kinds.contains(kind) || fake.traced_calls.contains(id)) add_call(kind, id.second);
  }
}

/// Runs the queued work, last launched first.
void fake_synchronize() {
  const std::lock_guard lock(fake.mutex);
  for (; !fake.queue.empty(); fake.queue.pop_back()) {
    const uint64_t start = fake.clock();
    const auto until = std::chrono::steady_clock::now() + fake.queue.back().length;
    while (std::chrono::steady_clock::now() < until) {
    }
    fake.queue.back().stamp(fake.queue.back().record, start, fake.clock());
  }
  for (Buffer& buffer : fake.buffers) buffer.unfinished = false;
}

/// A node's handle is its id.
void fake_graph_node(CUgraphNode node, CUgraphNode original) {
  CUpti_GraphData graph{};
  graph.node = node;
  graph.originalNode = original;
  CUpti_ResourceData resource{};
  resource.resourceDescriptor = &graph;
  notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &resource);
  if (original != nullptr) {
    notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &resource);
  }
}

/// Every stream has the same handle, as if each was destroyed before the next was made.
void fake_named_stream(uint32_t id, const char* name) {
  static uint32_t handle;
  handle = id;
  CUpti_ResourceData resource{};
  resource.resourceHandle.stream = reinterpret_cast<CUstream>(&handle);
  notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_STREAM_CREATED, &resource);
  nvtxNameCuStreamA(resource.resourceHandle.stream, name);
}

void fake_profiler(bool on) {
  for (const auto site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    CUpti_CallbackData call{};
    call.callbackSite = site;
    notify(driver,
           on ? CUPTI_DRIVER_TRACE_CBID_cuProfilerStart : CUPTI_DRIVER_TRACE_CBID_cuProfilerStop,
           &call);
  }
}

void fake_drop(size_t records) {
  use([&] { fake.dropped += records; });
}
int fake_uses() { return fake.uses; }
bool fake_is_enabled(CUpti_ActivityKind kind) { return fake.kinds.contains(kind); }

}  // extern "C"

CUptiResult cuptiGetVersion(uint32_t* version) {
  const char* given = std::getenv("FAKE_CUPTI_VERSION");
  return use([&] { *version = given != nullptr ? std::atoi(given) : 130001; });
}

CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** str) {
  return use([&] { *str = "CUPTI_ERROR_FAKE"; });
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char** name) {
  const auto found = functions.find({domain, cbid});
  return found == functions.end() ? CUPTI_ERROR_INVALID_PARAMETER
                                  : use([&] { *name = found->second; });
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                           void* /*userdata*/) {
  if (fake.subscriber != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&fake);
  return use([&] { fake.subscriber = callback; });
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*subscriber*/) {
  fake.callbacks.clear();
  return use([] { fake.subscriber = nullptr; });
}

CUptiResult cuptiEnableCallback(uint32_t /*enable*/, CUpti_SubscriberHandle /*subscriber*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid) {
  return use([&] { fake.callbacks.emplace(domain, cbid); });
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  return use([&] { fake.system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM; });
}

CUptiResult cuptiGetStreamIdEx(CUcontext /*context*/, CUstream stream, uint8_t /*perThreadStream*/,
                               uint32_t* streamId) {
  return use([&] { *streamId = *reinterpret_cast<uint32_t*>(stream); });
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* nodeId) {
  return use([&] { *nodeId = reinterpret_cast<uintptr_t>(node); });
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp) {
  return use([&] { fake.clock = funcTimestamp; });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
  return use([&] { fake.request = funcBufferRequested, fake.complete = funcBufferCompleted; });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const char* refused = std::getenv("FAKE_CUPTI_REFUSED_KIND");
  if (refused != nullptr && std::atoi(refused) == kind) return CUPTI_ERROR_NOT_COMPATIBLE;
  return use([&] { fake.kinds.insert(kind); });
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return use([&] { fake.kinds.erase(kind); });
}

#ifndef FAKE_CUPTI_BEFORE_12_5
extern "C" CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId cbid, uint8_t /*enable*/) {
  return use([&] { fake.traced_calls.emplace(driver, cbid); });
}
extern "C" CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId cbid, uint8_t /*enable*/) {
  return use([&] { fake.traced_calls.emplace(runtime, cbid); });
}
#endif

/// Returns the newest buffers first.
CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  return use([&] {
    const bool forced = (flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0;
    if (forced) fake.queue.clear();
    for (auto buffer = fake.buffers.end(); buffer != fake.buffers.begin();) {
      if ((--buffer)->unfinished && !forced) continue;
      fake.complete(nullptr, 0, buffer->bytes, buffer->size, buffer->used);
      buffer = fake.buffers.erase(buffer);
    }
  });
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity** record) {
  uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + record_size;
  if (next >= buffer + validBufferSizeBytes) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*streamId*/,
                                              size_t* dropped) {
  return use([&] { *dropped = std::exchange(fake.dropped, 0); });
}
