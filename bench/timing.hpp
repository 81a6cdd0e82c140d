// Times a loop beside the floor that the recorder's targets are ratios of.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>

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
/// stretches of the loop, since a machine's speed drifts within seconds.
template <typename Body>
Timing time_beside_floor(std::uint64_t count, Body body) {
  constexpr std::uint64_t stretch = 500'000;
  constexpr std::uint64_t floor_stretch = stretch / 10;
  Timing total;
  std::uint64_t floor_count = 0;
  for (std::uint64_t first = 0; first < count; first += stretch) {
    total.floor_ns += elapsed_ns(0, floor_stretch, [](std::uint64_t) {
      read_counter();
      read_counter();
    });
    floor_count += floor_stretch;
    total.ns += elapsed_ns(first, std::min(first + stretch, count), body);
  }
  return {total.ns / static_cast<double>(count), total.floor_ns / static_cast<double>(floor_count)};
}

/// One line that the harness's Run.timings() reads.
inline void print(const Timing& timing) {
  std::printf("{\"ns\": %.4f, \"floor_ns\": %.4f}\n", timing.ns, timing.floor_ns);
}

}  // namespace pushpop::bench
