// nvtx_gpu_proj_sum. Only ranges that have launches count, as children too. It works batch by
// batch, and keeps no push/pop range.
#include <atomic>
#include <limits>
#include <mutex>

#include "analysis/nsys/columns.hpp"
#include "analysis/nsys/containment.hpp"
#include "analysis/nsys/groups.hpp"
#include "analysis/nsys/projector.hpp"
#include "analysis/nsys/reports.hpp"

namespace pushpop::analysis::nsys {
namespace {

struct ProjectionSums {
  TotalNanos range_ns = 0;
  std::uint64_t launches = 0, levels = 0, children = 0;
};

struct ProjectionGroup : ProjectionSums {
  void absorb(ProjectionGroup& other) {
    durations.absorb(other.durations);
    range_ns += other.range_ns;
    launches += other.launches;
    levels += other.levels;
    children += other.children;
  }

  Durations durations;
};

struct ProjectionRow : DurationStatistics, ProjectionSums {
  std::string tag;
  Style style;
};

struct StartEndRange {
  trace::Nanos start_ns, end_ns;
  NameId name;
  trace::Nanos latest_end_ns = 0;  ///< Of this range and those that open before it.
};

/// Start/end ranges nest with push/pop ranges here, but come in any batch. So a first scan gathers
/// them, and if there are any, a second merges them into the batches by their starts.
struct ThreadPlan {
  void sort() {
    std::sort(batch_starts.begin(), batch_starts.end());
    std::sort(ranges.begin(), ranges.end(), opens_before<StartEndRange, StartEndRange>);
    trace::Nanos latest = std::numeric_limits<trace::Nanos>::min();
    for (StartEndRange& range : ranges)
      range.latest_end_ns = latest = std::max(latest, range.end_ns);
  }

  /// Those open at the batch's start, then those that start before the next batch's.
  std::vector<StartEndRange> around(trace::Nanos batch_start_ns) const {
    const auto next = std::upper_bound(batch_starts.begin(), batch_starts.end(), batch_start_ns);
    auto range = std::partition_point(ranges.begin(), ranges.end(), [&](const StartEndRange& r) {
      return r.latest_end_ns < batch_start_ns;
    });
    std::vector<StartEndRange> result;
    for (; range != ranges.end() && (next == batch_starts.end() || range->start_ns < *next);
         ++range) {
      if (range->end_ns >= batch_start_ns) result.push_back(*range);
    }
    return result;
  }

  static constexpr trace::Nanos before_all = std::numeric_limits<trace::Nanos>::min();

  /// The first is for the start/end ranges that start before any push.
  std::vector<trace::Nanos> batch_starts{before_all};
  std::vector<StartEndRange> ranges;
};

class alignas(64) ProjectionWorker {
 public:
  ProjectionWorker(NameTable& names, const Projector& projector)
      : labels(names), projector_(&projector) {}

  /// `others` that start before `start_ns` are context only, like the enclosing ranges.
  void take(const trace::Batch& batch, std::span<const NameId> names, trace::Nanos start_ns,
            std::span<const StartEndRange> others) {
    Projector::Cursor cursor(*projector_, *batch.thread);

    containment_.clear();
    auto other = others.begin();
    const auto enter_other = [&] {
      enter(cursor, *other, other->name, Style::start_end, other->start_ns >= start_ns);
      ++other;
    };
    for (const auto* ranges : {&batch.enclosing, &batch.ranges}) {
      for (const trace::Range& range : *ranges) {
        if (!cursor.has_launches(range) || !range.whole()) continue;
        while (other != others.end() && opens_before(*other, range)) enter_other();
        enter(cursor, range, names[range.label], Style::push_pop, ranges == &batch.ranges);
      }
    }
    while (other != others.end()) enter_other();
  }

  LabelResolver labels;
  Groups<ProjectionGroup> groups;

 private:
  struct OpenRange {
    ProjectionGroup* group;
    std::uint32_t level;
  };

  template <typename Range>
  void enter(Projector::Cursor& cursor, const Range& range, NameId name, Style style, bool counts) {
    const OpenRange* const parent = containment_.find_parent(range.start_ns, range.end_ns);
    const OpenRange open{&groups.at(name, style), parent ? parent->level + 1 : 0};
    if (counts) {
      if (parent != nullptr) ++parent->group->children;
      const Projection projection = cursor.project(range.start_ns, range.end_ns);
      open.group->durations.add(projection.duration_ns);
      open.group->range_ns += range.end_ns - range.start_ns;
      open.group->launches += projection.launches;
      open.group->levels += open.level;
    }
    containment_.open(range.start_ns, range.end_ns, open);
  }

  const Projector* projector_;
  Containment<OpenRange> containment_;
};

Table projection_table(std::vector<ProjectionRow> rows, trace::Anomalies anomalies) {
  using Row = ProjectionRow;
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Row& a, const Row& b) { return a.total_ns > b.total_ns; });
  TableOf<Row> table(std::move(rows));
  const auto add_average = [&](const char* key, std::uint64_t ProjectionSums::*sum) {
    table.add(tenths_column(key),
              [sum](const Row& row) { return to_tenths(double(row.*sum) / double(row.count)); });
  };
  table.add(column("Range"), [](const Row& row) { return row.tag; });
  table.add(column("Style"), [](const Row& row) { return style_label(row.style); });
  table.add(column("Total Proj Time (ns)", Unit::nanoseconds),
            [](const Row& row) { return Total{row.total_ns}; });
  table.add(column("Total Range Time (ns)", Unit::nanoseconds),
            [](const Row& row) { return Total{row.range_ns}; });
  table.add(column("Range Instances", Unit::count), [](const Row& row) { return row.count; });
  add_spread_columns(table, "Proj ");
  table.add(column("Total GPU Ops", Unit::count), [](const Row& row) { return row.launches; });
  add_average("Avg GPU Ops", &ProjectionSums::launches);
  add_average("Avg Range Lvl", &ProjectionSums::levels);
  add_average("Avg Num Child", &ProjectionSums::children);
  return std::move(table).finish(std::move(anomalies));
}

}  // namespace

Table nvtx_gpu_proj_sum(const trace::Source& source, const AttributionOptions& options) {
  const Projector projector(source, options);
  NameTable names(exact_names);
  std::vector<ThreadPlan> plans(source.threads().size());
  std::mutex plans_mutex;
  std::atomic<bool> has_start_end = false;
  trace::Scan scan{.payloads = false};
  std::vector<ProjectionWorker> workers(scan.workers, {names, projector});

  scan.take = [&](unsigned index, const trace::Batch& batch) {
    const std::span<const NameId> ids = workers[index].labels.resolve(batch);
    if (!has_start_end) workers[index].take(batch, ids, 0, {});
    const std::lock_guard lock(plans_mutex);
    if (!batch.ranges.empty())
      plans[batch.thread->index].batch_starts.push_back(batch.ranges.front().start_ns);
    for (const trace::AsyncRange& range : batch.async_ranges) {
      if (!projector.projects(range)) continue;
      plans[range.thread->index].ranges.push_back(
          {range.start_ns, range.start_ns + duration_of(range), ids[range.label]});
      has_start_end = true;
    }
  };
  trace::Anomalies anomalies = source.scan(scan);

  if (has_start_end) {
    for (ProjectionWorker& worker : workers) worker.groups = {};
    for (const trace::Thread& thread : source.threads()) {
      ThreadPlan& plan = plans[thread.index];
      plan.sort();
      workers[0].take({&thread}, {}, ThreadPlan::before_all, plan.around(ThreadPlan::before_all));
    }
    scan.take = [&](unsigned index, const trace::Batch& batch) {
      if (batch.ranges.empty()) return;
      const trace::Nanos start_ns = batch.ranges.front().start_ns;
      workers[index].take(batch, workers[index].labels.resolve(batch), start_ns,
                          plans[batch.thread->index].around(start_ns));
    };
    source.scan(scan);
  }

  std::vector<ProjectionRow> rows;
  for (auto& [tag, style, group] : merge_groups<ProjectionGroup>(workers, names)) {
    rows.push_back({group->durations.statistics(), *group, std::move(tag), style});
  }
  return projection_table(std::move(rows), std::move(anomalies));
}

}  // namespace pushpop::analysis::nsys
