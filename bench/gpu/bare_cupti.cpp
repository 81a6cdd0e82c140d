// The floor for GPU capture: a CUPTI client that asks for the recorder's records and only counts
// them. It does not subscribe, set a clock or flush before the end.
#include <cupti.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

namespace {

std::atomic<long> work{0};

void lend(uint8_t** buffer, size_t* size, size_t* max_records) {
  *size = 1 << 20;
  *buffer = static_cast<uint8_t*>(std::malloc(*size));
  *max_records = 0;
}

void count(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
           size_t used) {
  long found = 0;
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
    found += record->kind != CUPTI_ACTIVITY_KIND_RUNTIME &&
             record->kind != CUPTI_ACTIVITY_KIND_DRIVER &&
             record->kind != CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API;
  }
  work += found;
  std::free(buffer);
}

#if CUPTI_API_VERSION >= 23
bool is_traced(CUpti_CallbackDomain domain, uint32_t id) {
  const char* text = "";
  cuptiGetCallbackName(domain, id, &text);
  const auto has = [text](const char* part) { return std::strstr(text, part) != nullptr; };
  return text != nullptr && !has("Node") &&
         (has("Launch") || has("Memcpy") || has("Memset") || has("Synchronize"));
}

void trace_calls() {
  for (uint32_t id = 1; id < 2048; ++id) {
    if (is_traced(CUPTI_CB_DOMAIN_RUNTIME_API, id)) cuptiActivityEnableRuntimeApi(id, 1);
    if (is_traced(CUPTI_CB_DOMAIN_DRIVER_API, id)) cuptiActivityEnableDriverApi(id, 1);
  }
}
#else
void trace_calls() {
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DRIVER);
}
#endif

}  // namespace

extern "C" int InitializeInjection() {
  cuptiActivityRegisterCallbacks(lend, count);
  for (const auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                          CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET,
                          CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API}) {
    cuptiActivityEnable(kind);
  }
  trace_calls();
  std::atexit([] {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    std::printf("work %ld\n", work.load());
  });
  return 1;
}
