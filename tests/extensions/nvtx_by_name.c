// NVIDIA's own client code, with all 105 functions exported so that Python can call them.
#define NVTX_EXPORT_API
#include <nvtx3/nvToolsExtCounters.h>
#include <nvtx3/nvToolsExtCuda.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <nvtx3/nvToolsExtMemCudaRt.h>
#include <nvtx3/nvToolsExtOpenCL.h>
#include <nvtx3/nvToolsExtSync.h>
#include <time.h>

// Clocks for nvtxTimerSource: half-nanosecond ticks, from an origin of their own.
int64_t test_timer_with_origin(void* origin) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 2 * (now.tv_sec * 1000000000 + now.tv_nsec) - (int64_t)(intptr_t)origin;
}

int64_t test_timer(void) { return test_timer_with_origin((void*)12345); }

int64_t test_processor_counter(void) {
#if defined(__x86_64__)
  return (int64_t)__builtin_ia32_rdtsc();
#else
  int64_t ticks = 0;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#endif
}
