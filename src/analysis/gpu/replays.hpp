// Projects the ranges that were open while a CUDA graph was captured onto its replays.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "analysis/gpu/launches.hpp"
#include "analysis/names.hpp"

namespace pushpop::analysis {

/// One captured range in one replay. It has GPU time and no CPU time.
struct ReplayedRange {
  const trace::Process* process = nullptr;
  const trace::Thread* thread = nullptr;  ///< That launched the graph; null if it has no events.
  Launch launch;
  /// The push/pop ranges open at the launch, then the captured ones: the last is this range.
  std::span<const Name* const> path;
  GpuTime time;
};

/// Gets each replay's parents before their children.
using ReplayedRangeSink = std::function<void(const ReplayedRange&)>;

class Replays {
 public:
  /// Scans the source if any work has captured ranges. `work` must outlive it.
  Replays(const trace::Source& source, const std::vector<ProcessWork>& work, bool all_threads);

  /// A captured range is left out of a replay that was launched inside a push/pop range of the
  /// same name, which has the work already. `naming` says which names the caller takes as the same.
  void for_each(const NameOptions& naming, const ReplayedRangeSink& sink) const;
  bool has_range(std::size_t process, const Operation& operation) const;

 private:
  struct Captured {
    const Name* name;
    std::uint32_t parent;  ///< Always earlier, or Operation::none.
  };
  struct OpenRange {
    trace::Nanos start_ns, end_ns;
    std::uint32_t depth;
    const Name* name;
    const trace::Thread* thread;
  };
  struct GraphLaunches {
    LaunchList list;
    std::vector<std::vector<OpenRange>> open_ranges;  ///< By launch, outermost first.
  };
  struct ProcessGraphs {
    std::vector<Captured> captured;
    std::vector<std::uint32_t> innermost;  ///< By Operation::graph_node: into `captured`, or none.
    std::map<std::int32_t, GraphLaunches> launches;  ///< By the keys of ProcessWork::lists.
  };

  void resolve_nodes(const ProcessWork& work, ProcessGraphs& graphs);
  bool select_launches(std::size_t process);
  void find_open_ranges(bool all_threads);
  void project(const GraphLaunches& launches, std::uint32_t position, ReplayedRange replayed,
               const NameOptions& naming, const ReplayedRangeSink& sink) const;

  const trace::Source& source_;
  const std::vector<ProcessWork>& work_;
  NameTable names_{{.keep_suffixes = true, .max_names = UINT32_MAX}};
  std::vector<ProcessGraphs> graphs_;
};

}  // namespace pushpop::analysis
