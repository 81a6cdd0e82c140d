// Times a loop beside the floor that the recorder's targets are ratios of.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <vector>

namespace pushpop::bench {

/// Reads the CPU's counter, unordered: the least that taking a timestamp can cost.
inline void read_counter() {
#if defined(__x86_64__)
  asm volatile("rdtsc" ::: "rax", "rdx");
#else
  asm volatile("mrs x9, cntvct_el0" ::: "x9");
#endif
}

/// Nanoseconds for one iteration.
struct Timing {
  double ns = 0;
  double floor_ns = 0;  ///< Two counter reads.
};

template <typename Body>
double elapsed_ns(std::uint64_t first, std::uint64_t last, Body&& body) {
  const auto start = std::chrono::steady_clock::now();
  for (std::uint64_t index = first; index < last; ++index) body(index);
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

/// The mean cost of body(0) to body(count - 1), stalls included. The floor is sampled between
/// stretches of the loop, since a machine's speed drifts within seconds. It is the samples' median,
/// since a stall in the floor would flatter the ratio.
template <typename Body>
Timing time_beside_floor(std::uint64_t count, Body body) {
  constexpr std::uint64_t stretch = 500'000;
  constexpr std::uint64_t floor_stretch = 20'000;
  const auto two_reads = [](std::uint64_t) {
    read_counter();
    read_counter();
  };
  double total_ns = 0;
  std::vector<double> floors;
  for (std::uint64_t first = 0; first < count; first += stretch) {
    floors.push_back(elapsed_ns(0, floor_stretch, two_reads) / floor_stretch);
    total_ns += elapsed_ns(first, std::min(first + stretch, count), body);
  }
  std::sort(floors.begin(), floors.end());
  return {total_ns / static_cast<double>(count), floors.at((floors.size() - 1) / 2)};
}

/// One line that the harness's Run.timings() reads.
inline void print(const Timing& timing) {
  std::printf("{\"ns\": %.4f, \"floor_ns\": %.4f}\n", timing.ns, timing.floor_ns);
}

}  // namespace pushpop::bench
