#include "analysis/gpu/attribution.hpp"

#include <algorithm>

namespace pushpop::analysis {

Attribution::Attribution(const trace::Source& source, const AttributionOptions& options)
    : options_(options),
      work_(read_gpu_work(source, {.merge_threads = options.all_threads})),
      lanes_(work_.size()),
      replays_(source, work_, options.all_threads) {
  for (std::size_t process = 0; process < work_.size(); ++process) {
    for (const auto& [tid, list] : work_[process].lists) {
      lanes_[process].try_emplace(tid, work_[process], list);
    }
  }
}

bool Attribution::has_work() const {
  return std::any_of(work_.begin(), work_.end(),
                     [](const ProcessWork& work) { return !work.operations.empty(); });
}

Attribution::Cursor::Cursor(const Attribution& attribution, const trace::Thread& thread)
    : thread_(thread), all_threads_(attribution.options_.all_threads) {
  const auto& lanes = attribution.lanes_[thread.process->index];
  const auto found = lanes.find(all_threads_ ? 0 : thread.tid);
  if (found == lanes.end()) return;
  lane_ = &found->second;
  finder_ = LaunchFinder(lane_->list.launches);
}

GpuTime Attribution::Cursor::time_of(const trace::AsyncRange& range) {
  const bool on_this_thread = range.thread != nullptr && range.thread->tid == thread_.tid;
  if (range.kind != trace::AsyncKind::start_end || !(on_this_thread || all_threads_)) return {};
  return time_of(static_cast<const trace::Range&>(range));
}

GpuTime Attribution::Cursor::measure(LaunchSpan span) {
  if (span.first < claimed_.first || span.last > claimed_.last) {
    std::atomic<std::uint32_t>& until = lane_->claimed_until[span.first];
    std::uint32_t known = until.load(std::memory_order_relaxed);
    while (known < span.last &&
           !until.compare_exchange_weak(known, span.last, std::memory_order_relaxed)) {
    }
    claimed_ = span;
  }
  return lane_->busy.time_of(span, scratch_);
}

GpuTotals Attribution::unattributed() const {
  GpuTotals totals;
  IntervalUnion intervals;
  for (std::size_t process = 0; process < work_.size(); ++process) {
    const ProcessWork& work = work_[process];
    for (const auto& [tid, lane] : lanes_[process]) {
      std::size_t claimed_until = 0;
      for (std::uint32_t position = 0; position < lane.claimed_until.size(); ++position) {
        claimed_until = std::max<std::size_t>(claimed_until, lane.claimed_until[position]);
        if (position < claimed_until) continue;
        for (const std::uint32_t index : lane.list.operations_of({position, position + 1})) {
          const Operation& operation = work.operations[index];
          if (replays_.has_range(process, operation)) continue;
          intervals.add(operation.start_ns, operation.end_ns);
        }
      }
    }
    for (std::size_t index = 0; index < work.operations.size(); ++index) {
      if (work.has_launch[index]) continue;
      intervals.add(work.operations[index].start_ns, work.operations[index].end_ns);
    }
    totals.add(intervals.take());
  }
  totals.ranges = 0;
  return totals;
}

}  // namespace pushpop::analysis
