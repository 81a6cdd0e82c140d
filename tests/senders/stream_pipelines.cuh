// Annotated pipelines on a CUDA stream. They print how many of their stages ran on the device.
#pragma once

#include <cstdio>
#include <cuda/experimental/execution.cuh>
#include <pushpop/senders.hpp>

namespace ex = cuda::experimental::execution;

/// Takes 20 ms and counts itself, but only on the device.
struct Spin {
  __host__ __device__ int operator()(int count = 0) const noexcept {
#ifdef __CUDA_ARCH__
    for (const auto start = now(); now() - start < 20'000'000;) {
    }
    ++count;
#endif
    return count;
  }

  __device__ static unsigned long long now() {
    unsigned long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
  }
};

static __device__ unsigned widest_launch = 0;

struct NoteWidth {
  __host__ __device__ void operator()(int /*index*/) const noexcept {
#ifdef __CUDA_ARCH__
    atomicMax(&widest_launch, gridDim.x * blockDim.x);
#endif
  }
};

inline void on_stream() {
  using namespace pushpop::senders;
  ex::stream_context context(cuda::device_ref(0));
  ex::thread_context host;
  const auto stream = context.get_scheduler();

  const auto [launched] = *ex::sync_wait(ex::schedule(stream) | ex::then(Spin()) |
                                         scoped("launch", ex::then(Spin())) | ex::then(Spin()));
  const auto [waited] = *ex::sync_wait(ex::schedule(stream) | push("work") | ex::then(Spin()) |
                                       ex::continues_on(host.get_scheduler()) | pop());
  ex::sync_wait(ex::schedule(stream) | scoped("bulk", ex::bulk(ex::par, 1024, NoteWidth())));
  unsigned width = 0;
  cudaMemcpyFromSymbol(&width, widest_launch, sizeof width);
  std::printf("%d %d %u\n", launched, waited, width);
}
