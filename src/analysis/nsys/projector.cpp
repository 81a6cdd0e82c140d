#include "analysis/nsys/projector.hpp"

#include <algorithm>

#include "analysis/nsys/containment.hpp"

namespace pushpop::analysis::nsys {

Projector::Projector(const trace::Source& source, const AttributionOptions& options)
    : all_threads_(options.all_threads),
      work_(read_gpu_work(source, {.merge_threads = all_threads_, .as_nsys = true})) {
  for (const ProcessWork& work : work_) {
    auto& indexes = indexes_.emplace_back();
    for (const auto& [tid, list] : work.lists) indexes.try_emplace(tid, work, list);
  }
}

bool Projector::projects(const trace::AsyncRange& range) const {
  return is_projected(range, all_threads_) && Cursor(*this, *range.thread).has_launches(range);
}

Projector::Cursor::Cursor(const Projector& projector, const trace::Thread& thread)
    : tid_(thread.tid) {
  const ProcessWork& work = projector.work_[thread.process->index];
  const auto found = work.lists.find(projector.all_threads_ ? 0 : tid_);
  if (found == work.lists.end()) return;
  has_shared_ids_ = work.has_shared_ids;
  list_ = &found->second;
  index_ = &projector.indexes_[thread.process->index].at(found->first);
  finder_ = LaunchFinder(list_->launches);
}

Projection Projector::Cursor::measure(LaunchSpan span) {
  std::uint64_t launches = span.last - span.first;
  if (has_shared_ids_) {
    std::vector<std::uint32_t> ids;
    for (std::uint32_t position = span.first; position < span.last; ++position) {
      ids.push_back(list_->launches[position].correlation);
    }
    std::sort(ids.begin(), ids.end());
    launches = std::unique(ids.begin(), ids.end()) - ids.begin();
  }
  const GpuTime time = index_->time_of(span, scratch_);
  return {time.start_ns, time.span_ns(), launches};
}

}  // namespace pushpop::analysis::nsys
