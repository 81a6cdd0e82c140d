// Finds the launches inside ranges, by the rules of nsys's reports.
#pragma once

#include <map>
#include <vector>

#include "analysis/gpu/attribution.hpp"

namespace pushpop::analysis::nsys {

struct Projection {
  trace::Nanos start_ns = 0;
  trace::Nanos duration_ns = 0;
  std::uint64_t launches = 0;  ///< nsys's "GPU ops": a graph launch is one, whatever it runs.
};

class Projector {
 public:
  Projector(const trace::Source& source, const AttributionOptions& options);

  /// Whether the GPU reports take it, and it has launches.
  bool projects(const trace::AsyncRange& range) const;

  /// For one thread's ranges, and for one worker.
  class Cursor {
   public:
    Cursor(const Projector& projector, const trace::Thread& thread);

    bool has_launches(const trace::Range& range) { return !finder_.find(range, tid_).empty(); }
    /// With no launches if there are none.
    Projection project(trace::Nanos start_ns, trace::Nanos end_ns) {
      const LaunchSpan span = finder_.find({start_ns, end_ns}, tid_);
      return span.empty() ? Projection{} : measure(span);
    }

   private:
    Projection measure(LaunchSpan span);

    std::int32_t tid_;
    bool has_shared_ids_ = false;
    const LaunchList* list_ = nullptr;
    const BusyIndex* index_ = nullptr;
    LaunchFinder finder_;
    IntervalUnion scratch_;
  };

 private:
  bool all_threads_;
  std::vector<ProcessWork> work_;
  std::vector<std::map<std::int32_t, BusyIndex>> indexes_;
};

}  // namespace pushpop::analysis::nsys
