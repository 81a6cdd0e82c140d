// nvtx_kern_sum.
#include <atomic>
#include <map>
#include <utility>

#include "analysis/nsys/columns.hpp"
#include "analysis/nsys/containment.hpp"
#include "analysis/nsys/groups.hpp"
#include "analysis/nsys/reports.hpp"

namespace pushpop::analysis::nsys {
namespace {

/// What a row of kernels is under: a name on a thread, no range on a thread, or no call at all.
struct KernelOwner {
  std::uint32_t process;
  std::optional<std::int32_t> tid;
  std::optional<NameId> name;
  Style style = Style::push_pop;
};

/// One owner's instances of one kernel, and then a row's.
struct KernelGroup {
  void absorb(KernelGroup& other) {
    durations.absorb(other.durations);
    ranges += other.ranges;
    other.next = std::exchange(next, &other);
  }

  Durations durations;  ///< A kernel counts once for each range that has it.
  std::uint64_t ranges = 0;
  std::uint64_t last_range = 0;
  std::uint32_t process = 0;
  std::vector<std::uint32_t> operations;
  const KernelGroup* next = nullptr;  ///< Chains the absorbed groups, which keep their operations.
};

struct KernelKey {
  std::optional<std::string> tag;
  std::optional<std::int64_t> pid, tid;
  Style style = Style::push_pop;
  std::string_view kernel;
  KernelGroup* value = nullptr;
};

struct KernelRow : DurationStatistics, KernelKey {
  std::uint64_t ranges, instances;
};

/// By process and list, whether each launch is inside any range.
using CoveredLaunches = std::vector<std::map<std::int32_t, std::vector<std::atomic<bool>>>>;

class alignas(64) KernelWorker {
 public:
  KernelWorker(NameTable& names, const std::vector<ProcessWork>& work)
      : labels_(names), work_(&work) {}

  void take(const trace::Batch& batch, bool all_threads, CoveredLaunches& all_covered) {
    const std::uint32_t process = batch.thread->process->index;
    const auto found = (*work_)[process].lists.find(all_threads ? 0 : batch.thread->tid);
    if (found == (*work_)[process].lists.end()) return;
    const LaunchList& list = found->second;
    std::vector<std::atomic<bool>>& covered = all_covered[process].at(found->first);
    const std::span<const NameId> names = labels_.resolve(batch);
    LaunchFinder finder(list.launches);

    const auto add_range = [&](const trace::Range& range, const trace::Thread& thread,
                               Style style) {
      const LaunchSpan span = finder.find(range, thread.tid);
      if (span.empty()) return;
      for (std::uint32_t position = span.first; position < span.last; ++position) {
        covered[position].store(true, std::memory_order_relaxed);
      }
      const auto key = IdMap::pair(names[range.label], thread.index << 1 | unsigned(style));
      std::optional<std::uint32_t>& owner = owner_ids_.at(key);
      if (!owner) owner = add_owner({process, thread.tid, names[range.label], style});
      add(*owner, list.operations_of(span));
    };
    for (const trace::Range& range : batch.ranges) {
      if (range.whole()) add_range(range, *batch.thread, Style::push_pop);
    }
    for (const trace::AsyncRange& range : batch.async_ranges) {
      if (is_projected(range, all_threads)) add_range(range, *range.thread, Style::start_end);
    }
  }

  void add_kernels_outside_ranges(std::uint32_t process, const CoveredLaunches& covered) {
    const ProcessWork& work = (*work_)[process];
    std::map<std::int32_t, std::uint32_t> owner_by_tid;
    for (const auto& [key, list] : work.lists) {
      const std::vector<std::atomic<bool>>& is_covered = covered[process].at(key);
      for (std::uint32_t position = 0; position < list.launches.size(); ++position) {
        if (is_covered[position]) continue;
        const auto [owner, is_new] = owner_by_tid.try_emplace(list.launches[position].tid);
        if (is_new) owner->second = add_owner({process, owner->first});
        add(owner->second, list.operations_of({position, position + 1}));
      }
    }
    const std::uint32_t nobody = add_owner({process});
    for (std::uint32_t index = 0; index < work.operations.size(); ++index) {
      if (!work.has_launch[index]) add(nobody, {&index, 1});
    }
  }

  void list_groups(const trace::Source& source, const NameTable& names,
                   std::vector<KernelKey>& keys) {
    for (std::uint32_t id = 0; id < groups_.ids.size(); ++id) {
      const auto [owner_id, kernel] = IdMap::unpair(groups_.ids.key(id));
      const KernelOwner& owner = owners_[owner_id];
      KernelKey& key =
          keys.emplace_back(KernelKey{.tid = owner.tid,
                                      .style = owner.style,
                                      .kernel = (*work_)[owner.process].kernel_names[kernel],
                                      .value = &groups_.values[id]});
      key.value->process = owner.process;
      if (owner.tid) key.pid = source.processes()[owner.process].pid;
      if (owner.name) key.tag = tag_of(names[*owner.name]);
    }
  }

 private:
  std::uint32_t add_owner(const KernelOwner& owner) {
    owners_.push_back(owner);
    return owners_.size() - 1;
  }

  /// Adds the operations of one range.
  void add(std::uint32_t owner, std::span<const std::uint32_t> indices) {
    const ProcessWork& work = (*work_)[owners_[owner].process];
    ++ranges_seen_;
    for (const std::uint32_t index : indices) {
      const Operation& operation = work.operations[index];
      if (operation.kernel == Operation::none) continue;
      KernelGroup& group = groups_.at(IdMap::pair(owner, operation.kernel));
      group.operations.push_back(index);
      group.durations.add(operation.end_ns - operation.start_ns);
      group.ranges += std::exchange(group.last_range, ranges_seen_) != ranges_seen_;
    }
  }

  LabelResolver labels_;
  const std::vector<ProcessWork>* work_;
  Groups<std::optional<std::uint32_t>> owner_ids_;
  std::vector<KernelOwner> owners_;
  Groups<KernelGroup> groups_;
  std::uint64_t ranges_seen_ = 0;
};

std::vector<KernelRow> sorted_kernel_rows(std::vector<KernelKey> keys,
                                          const std::vector<ProcessWork>& work) {
  merge_equal(keys, [](const KernelKey& key) {
    return std::tie(key.tag, key.pid, key.tid, key.style, key.kernel);
  });
  std::vector<std::vector<std::uint32_t>> last_row_of_operation;
  last_row_of_operation.reserve(work.size());
  for (const ProcessWork& each : work)
    last_row_of_operation.emplace_back(each.operations.size(), UINT32_MAX);

  std::vector<KernelRow> rows;
  for (KernelKey& key : keys) {
    const std::uint32_t row = rows.size();
    std::uint64_t instances = 0;
    for (const KernelGroup* group = key.value; group != nullptr; group = group->next) {
      std::vector<std::uint32_t>& last_row = last_row_of_operation[group->process];
      for (const std::uint32_t index : group->operations)
        instances += std::exchange(last_row[index], row) != row;
    }
    const std::uint64_t ranges = key.tag ? key.value->ranges : 0;
    rows.push_back({key.value->durations.statistics(), std::move(key), ranges, instances});
  }
  std::stable_sort(rows.begin(), rows.end(), [](const KernelRow& a, const KernelRow& b) {
    return std::tie(a.tag, a.pid, a.tid, b.total_ns) < std::tie(b.tag, b.pid, b.tid, a.total_ns);
  });
  return rows;
}

Table kernel_table(std::vector<KernelRow> rows, trace::Anomalies anomalies) {
  using Row = KernelRow;
  TableOf<Row> table(std::move(rows));
  table.add(column("NVTX Range"), [](const Row& row) { return row.tag ? Cell(*row.tag) : Cell(); });
  table.add(column("Style"),
            [](const Row& row) { return cell_if(row.tag.has_value(), style_label(row.style)); });
  table.add(column("PID"), [](const Row& row) { return row.pid ? Cell(*row.pid) : Cell(); });
  table.add(column("TID"), [](const Row& row) { return row.tid ? Cell(*row.tid) : Cell(); });
  table.add(column("NVTX Inst", Unit::count), [](const Row& row) { return row.ranges; });
  table.add(column("Kern Inst", Unit::count), [](const Row& row) { return row.instances; });
  table.add(column("Total Time (ns)", Unit::nanoseconds),
            [](const Row& row) { return Total{row.total_ns}; });
  add_spread_columns(table);
  table.add(column("Kernel Name"), [](const Row& row) { return std::string(row.kernel); });
  return std::move(table).finish(std::move(anomalies));
}

}  // namespace

Table nvtx_kern_sum(const trace::Source& source, const AttributionOptions& options) {
  const std::vector<ProcessWork> work =
      read_gpu_work(source, {.merge_threads = options.all_threads, .as_nsys = true});
  CoveredLaunches covered(work.size());
  for (std::size_t process = 0; process < work.size(); ++process) {
    for (const auto& [tid, list] : work[process].lists)
      covered[process].try_emplace(tid, list.launches.size());
  }
  NameTable names(exact_names);
  trace::Scan scan{.payloads = false};
  std::vector<KernelWorker> workers(scan.workers, {names, work});
  scan.take = [&](unsigned worker, const trace::Batch& batch) {
    workers[worker].take(batch, options.all_threads, covered);
  };
  trace::Anomalies anomalies = source.scan(scan);
  for (std::uint32_t process = 0; process < work.size(); ++process) {
    workers[0].add_kernels_outside_ranges(process, covered);
  }

  std::vector<KernelKey> keys;
  for (KernelWorker& worker : workers) worker.list_groups(source, names, keys);
  return kernel_table(sorted_kernel_rows(std::move(keys), work), std::move(anomalies));
}

}  // namespace pushpop::analysis::nsys
