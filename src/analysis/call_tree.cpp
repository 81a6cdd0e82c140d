#include "analysis/call_tree.hpp"

#include <algorithm>
#include <mutex>
#include <optional>
#include <tuple>

#include "analysis/nesting.hpp"

namespace pushpop::analysis {
namespace {

/// Nodes keyed by their parent and their name, parents first. A root's name is a thread's index.
struct PathTotals {
  static constexpr NameId later_paths = UINT32_MAX;
  static constexpr NameId no_thread = UINT32_MAX - 1;

  std::uint32_t child(std::uint32_t parent, NameId name) {
    const std::uint32_t node = ids.find_or_add(IdMap::pair(parent, name));
    if (node == totals.size()) totals.emplace_back();
    return node;
  }

  std::uint32_t parent_of(std::uint32_t node) const { return IdMap::unpair(ids.key(node)).first; }
  NameId name_of(std::uint32_t node) const { return IdMap::unpair(ids.key(node)).second; }

  /// Leaves the other empty. Past `limit` nodes, a new subtree is folded into one leaf.
  void absorb(PathTotals& other, std::size_t limit) {
    std::vector<std::uint32_t> places(other.totals.size());
    for (std::uint32_t node = 0; node < places.size(); ++node) {
      const RangeTotals& added = other.totals[node];
      const NameId name = other.name_of(node);
      if (other.parent_of(node) == CallNode::no_parent) {
        places[node] = child(CallNode::no_parent, name);
        continue;
      }
      const std::uint32_t parent = places[other.parent_of(node)];
      if (name_of(parent) == later_paths) {
        places[node] = parent;
        totals[parent].merge({.self_ns = added.self_ns, .partial_self_ns = added.partial_self_ns});
        continue;
      }
      const bool fits = ids.size() < limit || ids.find(IdMap::pair(parent, name)) != IdMap::absent;
      places[node] = child(parent, fits ? name : later_paths);
      totals[places[node]].merge(added);
    }
    other = {};
  }

  IdMap ids;
  std::vector<RangeTotals> totals;
};

class alignas(64) TreeWorker {
 public:
  explicit TreeWorker(NameTable& names) : labels_(names) {}

  /// `gpu` is null if there is no GPU work.
  void take(const trace::Batch& batch, NameId root, const Attribution* gpu) {
    const std::span<const NameId> names = labels_.resolve(batch);
    last_by_label_.assign(names.size(), {});
    std::optional<Attribution::Cursor> cursor;
    if (gpu != nullptr) cursor.emplace(*gpu, *batch.thread);
    nesting_.walk(batch, paths.child(CallNode::no_parent, root),
                  [&](std::uint32_t parent, const trace::Range& range, bool is_enclosing) {
                    LastLookup& last = last_by_label_[range.label];
                    if (last.parent != parent)
                      last = {parent, paths.child(parent, names[range.label])};
                    const std::uint32_t node = last.node;
                    if (is_enclosing) return node;
                    paths.totals[node].add(range, range.self_ns);
                    if (cursor) paths.totals[node].gpu.add(cursor->time_of(range));
                    return node;
                  });
  }

  PathTotals paths;

 private:
  /// Most labels have the same parent each time.
  struct LastLookup {
    std::uint32_t parent = CallNode::no_parent;
    std::uint32_t node = 0;
  };

  std::vector<LastLookup> last_by_label_;
  LabelResolver labels_;
  Nesting<std::uint32_t> nesting_;
};

NameId root_of(const trace::Thread* thread, const CallTreeOptions& options) {
  return options.per_thread && thread != nullptr ? thread->index : PathTotals::no_thread;
}

/// The GPU time that is in no push/pop range on the CPU: that of replayed ranges, and of none.
PathTotals other_gpu_time(const Attribution& gpu, NameTable& names,
                          const CallTreeOptions& options) {
  PathTotals paths;
  gpu.for_each_replayed_range(options.names, [&](const ReplayedRange& range) {
    std::uint32_t node = paths.child(CallNode::no_parent, root_of(range.thread, options));
    for (const Name* name : range.path) {
      node = paths.child(node, names.intern(name->domain, name->name).id);
    }
    paths.totals[node].gpu.add(range.time);
  });
  const GpuTotals unattributed = gpu.unattributed();
  if (unattributed.operations > 0) {
    const std::uint32_t root = paths.child(CallNode::no_parent, PathTotals::no_thread);
    const std::uint32_t node = paths.child(root, names.intern("", no_range).id);
    paths.totals[node].gpu.merge(unattributed);
  }
  return paths;
}

/// Lays the paths out as CallTree::nodes, without recursion: they can be thousands deep.
class TreeLayout {
 public:
  TreeLayout(const PathTotals& paths, const NameTable& names)
      : paths_(paths), names_(names), children_(paths.totals.size()) {
    for (std::uint32_t node = 0; node < children_.size(); ++node) {
      const std::uint32_t parent = paths.parent_of(node);
      if (parent != CallNode::no_parent) children_[parent].push_back(node);
    }
  }

  void append(std::uint32_t root_name, const trace::Thread* thread, CallTree& tree) {
    const std::uint32_t root = paths_.ids.find(IdMap::pair(CallNode::no_parent, root_name));
    if (root == IdMap::absent) return;
    push_children(root, CallNode::no_parent, 0);
    while (!pending_.empty()) {
      const Pending next = pending_.back();
      pending_.pop_back();
      const Name& name = name_of(next.node);
      if (&name == &later_paths_) note_shared_rows(tree.anomalies, 1);
      push_children(next.node, tree.nodes.size(), next.depth + 1);
      tree.nodes.push_back(
          {paths_.totals[next.node], name.name, name.domain, next.parent, next.depth, thread});
    }
  }

 private:
  struct Pending {
    std::uint32_t node, parent, depth;
  };

  const Name& name_of(std::uint32_t node) const {
    const NameId name = paths_.name_of(node);
    return name == PathTotals::later_paths ? later_paths_ : names_[name];
  }

  void push_children(std::uint32_t node, std::uint32_t place, std::uint32_t depth) {
    std::vector<std::uint32_t>& children = children_[node];
    std::sort(children.begin(), children.end(), [this](std::uint32_t a, std::uint32_t b) {
      const TotalNanos a_ns = paths_.totals[a].seen_ns();
      const TotalNanos b_ns = paths_.totals[b].seen_ns();
      return std::tie(a_ns, paths_.totals[a].gpu.busy_ns, name_of(b).domain, name_of(b).name) <
             std::tie(b_ns, paths_.totals[b].gpu.busy_ns, name_of(a).domain, name_of(a).name);
    });
    for (const std::uint32_t child : children) pending_.push_back({child, place, depth});
  }

  const PathTotals& paths_;
  const NameTable& names_;
  const Name later_paths_{std::string(other_names)};
  std::vector<std::vector<std::uint32_t>> children_;
  std::vector<Pending> pending_;
};

}  // namespace

CallTree build_call_tree(const trace::Source& source, const CallTreeOptions& options) {
  constexpr std::size_t most_nodes_in_a_worker = 32768;
  // Leaves room for the roots, and for the names that stand for those past their own limit.
  const std::size_t most_nodes = 2 * options.names.max_names + source.threads().size();

  const Attribution attribution(source, options.attribution);
  const Attribution* const gpu = attribution.has_work() ? &attribution : nullptr;
  NameTable names(options.names);
  PathTotals paths;
  std::mutex paths_mutex;
  trace::Scan scan{.payloads = false};
  std::vector<TreeWorker> workers(scan.workers, TreeWorker(names));
  scan.take = [&](unsigned index, const trace::Batch& batch) {
    if (batch.ranges.empty()) return;
    TreeWorker& worker = workers[index];
    worker.take(batch, root_of(batch.thread, options), gpu);
    if (worker.paths.totals.size() > most_nodes_in_a_worker) {
      const std::lock_guard lock(paths_mutex);
      paths.absorb(worker.paths, most_nodes);
    }
  };

  CallTree tree{.anomalies = source.scan(scan)};
  for (TreeWorker& worker : workers) paths.absorb(worker.paths, most_nodes);
  if (gpu != nullptr) {
    PathTotals other = other_gpu_time(*gpu, names, options);
    paths.absorb(other, most_nodes);
  }
  names.add_anomalies(tree.anomalies);

  TreeLayout layout(paths, names);
  for (const trace::Thread& thread : source.threads()) layout.append(thread.index, &thread, tree);
  layout.append(PathTotals::no_thread, nullptr, tree);
  return tree;
}

}  // namespace pushpop::analysis
