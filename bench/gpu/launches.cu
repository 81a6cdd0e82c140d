// Launches empty kernels and prints the median nanoseconds that one takes, the GPU's part included.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void empty() {}

int main(int argc, char** argv) {
  constexpr int rounds = 9;
  const int launches = std::atoi(argv[argc - 1]) / rounds;
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  std::vector<double> times;
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < launches; ++i) empty<<<1, 1, 0, stream>>>();
    if (cudaStreamSynchronize(stream) != cudaSuccess) return 1;
    const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
    times.push_back(took.count() / launches);
  }
  std::sort(times.begin(), times.end());
  std::printf("ns %.1f\nrounds %d\n", times[rounds / 2], rounds * launches);
}
