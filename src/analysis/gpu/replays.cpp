#include "analysis/gpu/replays.hpp"

#include <algorithm>
#include <limits>
#include <mutex>
#include <tuple>
#include <unordered_map>

namespace pushpop::analysis {

Replays::Replays(const trace::Source& source, const std::vector<ProcessWork>& work,
                 bool all_threads)
    : source_(source), work_(work), graphs_(work.size()) {
  bool any = false;
  for (std::size_t process = 0; process < work.size(); ++process) {
    resolve_nodes(work[process], graphs_[process]);
    if (!graphs_[process].captured.empty()) any |= select_launches(process);
  }
  if (any) find_open_ranges(all_threads);
}

void Replays::resolve_nodes(const ProcessWork& work, ProcessGraphs& graphs) {
  // A clone may be reported as created, too, inside whatever ranges were open when it was cloned.
  std::unordered_map<std::uint64_t, const trace::GraphNode*> nodes;
  for (const trace::GraphNode& node : work.graph_nodes) {
    const trace::GraphNode*& known = nodes[node.id];
    if (known == nullptr || node.cloned_from != 0) known = &node;
  }
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint32_t> by_parent_and_instance;
  for (const std::uint64_t id : work.graph_node_ids) {
    auto node = nodes.find(id);
    constexpr int longest_clone_chain = 1000;  // Only a damaged input has a cycle.
    for (int step = 0; step < longest_clone_chain && node != nodes.end(); ++step) {
      if (node->second->cloned_from == 0) break;
      node = nodes.find(node->second->cloned_from);
    }
    std::uint32_t& innermost = graphs.innermost.emplace_back(Operation::none);
    if (node == nodes.end()) continue;
    for (const trace::CapturedRange& range : node->second->ranges) {
      const auto [entry, is_new] =
          by_parent_and_instance.try_emplace({innermost, range.instance}, graphs.captured.size());
      if (is_new) graphs.captured.push_back({&names_.intern(range.domain, range.name), innermost});
      innermost = entry->second;
    }
  }
}

bool Replays::has_range(std::size_t process, const Operation& operation) const {
  return operation.graph_node != Operation::none &&
         graphs_[process].innermost[operation.graph_node] != Operation::none;
}

bool Replays::select_launches(std::size_t process) {
  const ProcessWork& work = work_[process];
  for (const auto& [tid, all] : work.lists) {
    LaunchList list{.offsets = {0}};
    for (std::uint32_t position = 0; position < all.launches.size(); ++position) {
      for (const std::uint32_t index : all.operations_of({position, position + 1})) {
        if (has_range(process, work.operations[index])) list.operations.push_back(index);
      }
      if (list.operations.size() == list.offsets.back()) continue;
      list.launches.push_back(all.launches[position]);
      list.offsets.push_back(list.operations.size());
    }
    if (list.launches.empty()) continue;
    GraphLaunches& selected = graphs_[process].launches[tid];
    selected.open_ranges.resize(list.launches.size());
    selected.list = std::move(list);
  }
  return !graphs_[process].launches.empty();
}

void Replays::find_open_ranges(bool all_threads) {
  std::mutex mutex;
  trace::Scan scan{.payloads = false};
  scan.take = [&](unsigned, const trace::Batch& batch) {
    auto& by_tid = graphs_[batch.thread->process->index].launches;
    const auto found = by_tid.find(all_threads ? 0 : batch.thread->tid);
    if (found == by_tid.end()) return;
    LaunchFinder finder(found->second.list.launches);
    for (const trace::Range& range : batch.ranges) {
      const LaunchSpan span = finder.find(range, batch.thread->tid);
      if (span.empty()) continue;
      const trace::Label& label = batch.labels[range.label];
      const Name& name = names_.intern(label.domain, label.name);
      const std::lock_guard lock(mutex);
      for (std::uint32_t position = span.first; position < span.last; ++position) {
        found->second.open_ranges[position].push_back(
            {range.start_ns, range.end_ns, range.depth, &name, batch.thread});
      }
    }
  };
  source_.scan(scan);

  for (ProcessGraphs& graphs : graphs_) {
    for (auto& [tid, launches] : graphs.launches) {
      for (std::vector<OpenRange>& open : launches.open_ranges) {
        std::stable_sort(open.begin(), open.end(), [](const OpenRange& a, const OpenRange& b) {
          return std::tie(a.start_ns, b.end_ns, a.depth) < std::tie(b.start_ns, a.end_ns, b.depth);
        });
      }
    }
  }
}

void Replays::for_each(const NameOptions& naming, const ReplayedRangeSink& sink) const {
  std::map<std::pair<const trace::Process*, std::int32_t>, const trace::Thread*> threads;
  for (const trace::Thread& thread : source_.threads()) {
    if (!thread.in_signal_handler) threads[{thread.process, thread.tid}] = &thread;
  }
  for (const trace::Process& process : source_.processes()) {
    for (const auto& [tid, launches] : graphs_[process.index].launches) {
      for (std::uint32_t position = 0; position < launches.list.launches.size(); ++position) {
        const Launch& launch = launches.list.launches[position];
        project(launches, position, {&process, threads[{&process, launch.tid}], launch}, naming,
                sink);
      }
    }
  }
}

void Replays::project(const GraphLaunches& launches, std::uint32_t position, ReplayedRange replayed,
                      const NameOptions& naming, const ReplayedRangeSink& sink) const {
  const ProcessWork& work = work_[replayed.process->index];
  const ProcessGraphs& graphs = graphs_[replayed.process->index];
  const std::vector<OpenRange>& open = launches.open_ranges[position];
  const auto is_open = [&](std::uint32_t captured) {
    const Name& wanted = *graphs.captured[captured].name;
    const std::string_view shown = naming.shown(wanted.name);
    return std::any_of(open.begin(), open.end(), [&](const OpenRange& range) {
      return range.name->domain == wanted.domain && naming.shown(range.name->name) == shown;
    });
  };

  // Of ranges that cross, only the later is an ancestor, as in the call tree.
  std::vector<const Name*> path;
  trace::Nanos inner_end_ns = std::numeric_limits<trace::Nanos>::min();
  for (auto range = open.rbegin(); range != open.rend(); ++range) {
    if (range->thread->tid != replayed.launch.tid || range->end_ns < inner_end_ns) continue;
    inner_end_ns = range->end_ns;
    path.push_back(range->name);
    replayed.thread = range->thread;
  }
  std::reverse(path.begin(), path.end());
  const std::size_t launch_depth = path.size();

  std::vector<std::pair<std::uint32_t, std::uint32_t>> members;  // Captured range, operation.
  for (const std::uint32_t index : launches.list.operations_of({position, position + 1})) {
    for (std::uint32_t captured = graphs.innermost[work.operations[index].graph_node];
         captured != Operation::none; captured = graphs.captured[captured].parent) {
      members.emplace_back(captured, index);
    }
  }
  std::sort(members.begin(), members.end());

  IntervalUnion intervals;
  for (auto member = members.begin(); member != members.end();) {
    const std::uint32_t range = member->first;
    for (; member != members.end() && member->first == range; ++member) {
      work.add_to(intervals, {&member->second, 1});
    }
    replayed.time = intervals.take();
    if (is_open(range)) continue;
    path.resize(launch_depth);
    for (std::uint32_t up = range; up != Operation::none; up = graphs.captured[up].parent) {
      if (!is_open(up)) path.push_back(graphs.captured[up].name);
    }
    std::reverse(path.begin() + std::ptrdiff_t(launch_depth), path.end());
    replayed.path = path;
    sink(replayed);
  }
}

}  // namespace pushpop::analysis
