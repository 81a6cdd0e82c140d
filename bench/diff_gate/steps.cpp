// A small training loop that does real work: `diff_gate_steps PERCENT` adds that much to "compute".
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

template <typename Work>
void in_range(const char* name, const Work& work) {
  nvtxRangePushA(name);
  work();
  nvtxRangePop();
}

void multiply(int times) {
  std::uint64_t value = 3;
  for (int time = 0; time < times; ++time) {
    value = value * value + 1;
    asm volatile("" : "+r"(value));
  }
}

}  // namespace

int main(int argc, char** argv) {
  const int extra_percent = argc > 1 ? std::stoi(argv[1]) : 0;
  std::mt19937 random(std::random_device{}());
  std::vector<std::uint32_t> batch;
  for (int step = 0; step < 100; ++step) {
    in_range("step", [&] {
      in_range("load", [&] {
        batch.resize(2000 + random() % 2000);
        std::generate(batch.begin(), batch.end(), std::ref(random));
        std::sort(batch.begin(), batch.end());
      });
      in_range("compute", [&] { multiply(4000 * (100 + extra_percent)); });
      for (int layer = 0; layer < 20; ++layer) in_range("launch", [] { multiply(2000); });
      in_range("wait", [] { std::this_thread::sleep_for(std::chrono::microseconds(200)); });
    });
  }
}
