// GPU work of known lengths for test_hardware.py. The argument names the scene.
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExtCudaRt.h>

#include <csignal>
#include <cstdio>
#include <map>
#include <pushpop/annotate.hpp>
#include <string>
#include <thread>

/// Runs for as many milliseconds as its name says.
template <int Milliseconds>
__global__ void spin() {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (static_cast<long long>(now - start) < Milliseconds * 1'000'000LL);
}

namespace {

cudaStream_t first, second;
constexpr std::size_t bytes = 1 << 20;

void two_streams() {
  PUSHPOP_RANGE("two streams");
  spin<20><<<dim3(2, 3, 1), dim3(8, 2, 2), 0, first>>>();
  spin<20><<<1, 1, 0, second>>>();
  cudaDeviceSynchronize();
}

void copies() {
  static char host[bytes];
  char* device = nullptr;
  cudaMalloc(&device, bytes);
  PUSHPOP_RANGE("copies");
  cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice);
  cudaMemset(device, 0, bytes / 2);
  cudaMemcpy(host, device, bytes / 4, cudaMemcpyDeviceToHost);
}

void through_the_driver() {
  cudaFunction_t function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(spin<4>));
  const auto launch = reinterpret_cast<decltype(&cuLaunchKernel)>(
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuLaunchKernel"));
  PUSHPOP_RANGE("driver");
  launch(function, 1, 1, 1, 1, 1, 1, 0, first, nullptr, nullptr);
}

cudaGraphExec_t capture() {
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  {
    PUSHPOP_RANGE("attention");
    spin<1><<<1, 1, 0, first>>>();
    spin<1><<<1, 1, 0, first>>>();
  }
  {
    PUSHPOP_RANGE("mlp");
    spin<3><<<1, 1, 0, first>>>();
  }
  cudaStreamEndCapture(first, &graph);
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, graph, 0);
  return executable;
}

void replay(cudaGraphExec_t graph) {
  for (int i = 0; i < 3; ++i) {
    PUSHPOP_RANGE("replay");
    cudaGraphLaunch(graph, first);
  }
  cudaDeviceSynchronize();
}

void everything() {
  two_streams();
  copies();
  std::thread([] {
    PUSHPOP_RANGE("worker");
    spin<5><<<1, 1, 0, second>>>();
  }).join();
  through_the_driver();
  replay(capture());
}

void profiler_window() {
  spin<5><<<1, 1>>>();
  const cudaGraphExec_t graph = capture();
  cudaProfilerStart();
  replay(graph);
  spin<20><<<1, 1>>>();  // It runs after the window has closed.
  cudaProfilerStop();
  spin<4><<<1, 1>>>();
  cudaDeviceSynchronize();
}

void killed() {
  for (int i = 0; i < 100; ++i) spin<0><<<1, 1>>>();
  cudaDeviceSynchronize();
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  std::raise(SIGKILL);
}

void killed_while_busy() {
  for (int i = 0; i < 10'000; ++i) spin<0><<<1, 1>>>();
  spin<2000><<<1, 1>>>();
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  std::raise(SIGKILL);
}

void reset() {
  spin<1><<<1, 1>>>();
  cudaDeviceSynchronize();
  cudaDeviceReset();
  spin<3><<<1, 1>>>();
  cudaDeviceSynchronize();
}

}  // namespace

int main(int argc, char** argv) {
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  nvtxNameCudaStreamA(first, "first");
  const std::map<std::string, void (*)()> scenes = {{"everything", everything},
                                                    {"profiler_window", profiler_window},
                                                    {"killed", killed},
                                                    {"killed_while_busy", killed_while_busy},
                                                    {"reset", reset}};
  scenes.at(argv[argc - 1])();
  const cudaError_t error = cudaGetLastError();
  if (error != cudaSuccess) std::fprintf(stderr, "%s\n", cudaGetErrorName(error));
  return error == cudaSuccess ? 0 : 1;
}
