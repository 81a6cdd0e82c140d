// bench_model LAUNCHES: ranges nested like a framework's, ten for each launch on the fake CUPTI.
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>

extern "C" {
void fake_kernel(const char* name, std::uint32_t stream, std::int64_t ns, std::uint64_t node);
void fake_call(const char* name);
void fake_synchronize();
}

namespace {

template <typename Body>
void repeat_range(long count, const char* name, Body body) {
  for (; count > 0; --count) {
    nvtxRangePushA(name);
    body();
    nvtxRangePop();
  }
}

/// As the CUDA driver does.
void load_injection() {
  const char* const path = std::getenv("CUDA_INJECTION64_PATH");
  if (path == nullptr) return;
  reinterpret_cast<int (*)()>(dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
}

void launch() {
  static constexpr std::array kernels{"reduce", "gemm", "add", "softmax"};
  static unsigned count = 0;
  fake_kernel(kernels[++count % kernels.size()], 7, 0, 0);
  fake_call("cudaLaunchKernel_v");
}

}  // namespace

int main(int, char** arguments) {
  load_injection();
  repeat_range(std::stol(arguments[1]) / 1000, "step", [] {
    repeat_range(50, "layer", [] {
      repeat_range(20, "operator", [] {
        repeat_range(8, "view", [] {});
        repeat_range(1, "launch", launch);
      });
      fake_synchronize();
    });
  });
}
