// Which GPU work belongs to which range: that of the calls inside it, on its thread.
//
//   const Attribution gpu(source, options);
//   scan.take = [&](unsigned, const trace::Batch& batch) {
//     Attribution::Cursor cursor(gpu, *batch.thread);
//     for (const trace::Range& range : batch.ranges) totals.add(cursor.time_of(range));
//   };
#pragma once

#include <atomic>
#include <map>
#include <vector>

#include "analysis/gpu/busy_index.hpp"
#include "analysis/gpu/gpu_time.hpp"
#include "analysis/gpu/launches.hpp"
#include "analysis/gpu/replays.hpp"
#include "trace/source.hpp"

namespace pushpop::analysis {

struct AttributionOptions {
  /// A range also gets what the process's other threads launch while it is open.
  bool all_threads = false;
};

/// Holds about 100 bytes for each launch. It costs nothing if the source has no GPU records.
class Attribution {
  struct Lane;

 public:
  /// The source must outlive it.
  explicit Attribution(const trace::Source& source, const AttributionOptions& options = {});

  /// Whether there is any GPU work.
  bool has_work() const;

  /// For the ranges of one batch. Any number of cursors may be in use at once.
  class Cursor {
   public:
    Cursor(const Attribution& attribution, const trace::Thread& thread);

    /// Fastest in the order of Batch::ranges.
    GpuTime time_of(const trace::Range& range) {
      const LaunchSpan span = finder_.find(range, thread_.tid);
      return span.empty() ? GpuTime{} : measure(span);
    }
    /// A range that ends on another thread gets work only with `all_threads`, and a deferred range
    /// or a lock's gets none.
    GpuTime time_of(const trace::AsyncRange& range);

   private:
    GpuTime measure(LaunchSpan span);

    const trace::Thread& thread_;
    bool all_threads_;
    const Lane* lane_ = nullptr;
    LaunchFinder finder_;
    IntervalUnion scratch_;
    LaunchSpan claimed_;
  };

  /// The ranges that were open while a graph was captured, once for each of its replays.
  void for_each_replayed_range(const NameOptions& naming, const ReplayedRangeSink& sink) const {
    replays_.for_each(naming, sink);
  }

  /// The work that no replayed range has, and that no cursor has found in a range: so ask after a
  /// scan in which cursors saw all ranges. Times are summed over processes.
  GpuTotals unattributed() const;

 private:
  struct Lane {
    Lane(const ProcessWork& work, const LaunchList& list)
        : list(list), busy(work, list), claimed_until(list.launches.size()) {}

    const LaunchList& list;
    BusyIndex busy;
    /// For each launch, the furthest end of a span that starts at it and belongs to a range.
    mutable LargeVector<std::atomic<std::uint32_t>> claimed_until;
  };

  AttributionOptions options_;
  std::vector<ProcessWork> work_;
  std::vector<std::map<std::int32_t, Lane>> lanes_;  ///< By process and tid.
  Replays replays_;
};

}  // namespace pushpop::analysis
