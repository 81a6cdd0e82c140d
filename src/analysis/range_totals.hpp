// What the summary and the call tree add up for a set of ranges.
#pragma once

#include <algorithm>
#include <cstdint>

#include "analysis/gpu/gpu_time.hpp"
#include "analysis/table.hpp"
#include "trace/events.hpp"

namespace pushpop::analysis {

/// A range submitted with times of its own may end before it starts.
inline trace::Nanos duration_of(const trace::Range& range) {
  return std::max<trace::Nanos>(range.duration(), 0);
}

struct RangeTotals {
  TotalNanos total_ns = 0;  ///< Of whole ranges, like `self_ns` and `count`.
  TotalNanos self_ns = 0;
  std::uint64_t count = 0;
  std::uint64_t unfinished = 0;
  std::uint64_t clipped = 0;  ///< A range that is both counts as unfinished.
  TotalNanos partial_ns = 0;  ///< What was seen of unfinished and clipped ranges.
  TotalNanos partial_self_ns = 0;
  GpuTotals gpu;  ///< Of all instances, whole or not, and of replays of CUDA graphs.

  /// The time that these ranges take up on a timeline.
  TotalNanos seen_ns() const { return total_ns + partial_ns; }

  void add(const trace::Range& range, trace::Nanos self) {
    if (range.whole()) [[likely]] {
      add_whole(duration_of(range), self);
    } else {
      add_partial(range, self);
    }
  }

  void add_whole(std::uint64_t duration, std::uint64_t self) {
    ++count;
    total_ns += duration;
    self_ns += self;
  }

  void add_partial(const trace::Range& range, std::uint64_t self) {
    ++(range.unfinished ? unfinished : clipped);
    partial_ns += std::uint64_t(duration_of(range));
    partial_self_ns += self;
  }

  void merge(const RangeTotals& other) {
    total_ns += other.total_ns;
    self_ns += other.self_ns;
    count += other.count;
    unfinished += other.unfinished;
    clipped += other.clipped;
    partial_ns += other.partial_ns;
    partial_self_ns += other.partial_self_ns;
    gpu.merge(other.gpu);
  }
};

}  // namespace pushpop::analysis
