// Uses the extensions from several threads at once, from a signal handler and across forks.
// Prints its pid, the rounds that it made, and the number of children, which made one each.
#include <nvtx3/nvToolsExtCounters.h>
#include <nvtx3/nvToolsExtMem.h>
#include <nvtx3/nvToolsExtSemanticsCounters.h>
#include <nvtx3/nvToolsExtSync.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

constexpr int thread_count = 3, rounds = 2000, forks = 20;

uint64_t total;
nvtxSyncUser_t locks[2];
std::atomic<uintptr_t> next_address{0x1000};
std::atomic<int> handler_rounds{0};

void use_memory() {
  const nvtxMemVirtualRangeDesc_t extent{8, reinterpret_cast<void*>(next_address += 8)};
  const nvtxMemRegionsRegisterBatch_t added{
      NVTX_EXT_COMPATID_MEM, sizeof added, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, nullptr, 1,
      sizeof extent,         &extent};
  nvtxMemRegionsRegister(nullptr, &added);
  const nvtxMemRegionRef_t reference{extent.ptr};
  const nvtxMemRegionsUnregisterBatch_t removed{
      NVTX_EXT_COMPATID_MEM, sizeof removed, NVTX_MEM_REGION_REF_TYPE_POINTER, 1,
      sizeof reference,      &reference};
  nvtxMemRegionsUnregister(nullptr, &removed);
}

void use_payload() {
  const nvtxPayloadSchemaEntry_t entries[] = {
      {NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE | NVTX_PAYLOAD_ENTRY_FLAG_DEEP_COPY,
       NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, "name"}};
  nvtxPayloadSchemaAttr_t schema{};
  schema.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_FLAGS;
  schema.type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC;
  schema.flags = NVTX_PAYLOAD_SCHEMA_FLAG_DEEP_COPY;
  schema.entries = entries;
  schema.numEntries = 1;
  const struct { const char* name; } fields{"round"};
  const nvtxPayloadData_t blob{nvtxPayloadSchemaRegister(nullptr, &schema), sizeof fields, &fields};
  nvtxRangePushPayload(nullptr, &blob, 1);
  nvtxRangePop();
}

void make_round(nvtxSyncUser_t lock) {
  const int earlier = errno;
  errno = ENOTDIR;
  nvtxDomainSyncUserAcquireStart(lock);
  nvtxDomainSyncUserAcquireSuccess(lock);
  nvtxCounterSampleInt64(nullptr, total, 1);
  use_memory();
  use_payload();
  nvtxDomainSyncUserReleasing(lock);
  if (errno != ENOTDIR) std::abort();
  errno = earlier;
}

void set_up() {
  nvtxSemanticsCounter_t delta{{sizeof delta, NVTX_SEMANTIC_ID_COUNTERS_V1, 2, nullptr},
                               NVTX_COUNTER_FLAG_VALUETYPE_DELTA,
                               nullptr,
                               1,
                               1};
  const nvtxCounterAttr_t counter{
      sizeof counter, NVTX_PAYLOAD_ENTRY_TYPE_INT64, "total", nullptr, 0, &delta.header};
  total = nvtxCounterRegister(nullptr, &counter);
  const nvtxSyncUserAttributes_t attributes{
      NVTX_VERSION, sizeof attributes, NVTX_MESSAGE_TYPE_ASCII, {"lock"}};
  for (nvtxSyncUser_t& lock : locks) lock = nvtxDomainSyncUserCreate(nullptr, &attributes);
  make_round(locks[0]);  // NVTX's own attaching is not safe in a signal handler.
  std::signal(SIGUSR1, [](int) {
    make_round(locks[1]);
    ++handler_rounds;
  });
}

}  // namespace

int main() {
  set_up();
  std::atomic<int> running{thread_count};
  std::vector<std::thread> threads;
  threads.reserve(thread_count);
  for (int index = 0; index < thread_count; ++index) {
    threads.emplace_back([&] {
      for (int round = 0; round < rounds; ++round) make_round(locks[0]);
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_BLOCK, &all, nullptr);
      --running;
    });
  }
  for (int forked = 0; running > 0 || forked < forks;) {
    for (std::thread& thread : threads) pthread_kill(thread.native_handle(), SIGUSR1);
    usleep(100);
    if (forked == forks) continue;
    ++forked;
    if (fork() == 0) {
      make_round(locks[0]);
      _exit(0);
    }
  }
  for (std::thread& thread : threads) thread.join();
  for (int status = 0; wait(&status) > 0;) {
    if (status != 0) return 1;
  }
  std::printf("%d %d %d\n", getpid(), 1 + thread_count * rounds + handler_rounds, forks);
}
