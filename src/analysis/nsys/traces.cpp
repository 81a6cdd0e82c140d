// nvtx_pushpop_trace and nvtx_gpu_proj_trace. Their rows are in time order across all threads, so
// they hold them all in memory.
#include <numeric>

#include "analysis/nsys/columns.hpp"
#include "analysis/nsys/containment.hpp"
#include "analysis/nsys/groups.hpp"
#include "analysis/nsys/projector.hpp"
#include "analysis/nsys/reports.hpp"

namespace pushpop::analysis::nsys {
namespace {

/// Its RangeId is its position plus one.
struct TraceRange {
  static constexpr std::uint32_t no_parent = UINT32_MAX;

  trace::Nanos start_ns, end_ns;
  const trace::Thread* thread;
  NameId name;
  Style style;
  std::uint32_t parent = no_parent;
  std::uint32_t children = 0;
  trace::Nanos children_ns = 0;
};

/// Thread by thread, parents before children.
struct RangeForest {
  /// The push/pop ranges; or with a projector, the ranges of either style that have launches.
  RangeForest(const trace::Source& source, const Projector* projector) {
    collect(source, projector);
    link();
  }

  std::string tag(const TraceRange& range) const { return tag_of(names[range.name]); }

  /// Lvl, NumChild, RangeId, ParentId and RangeStack. Returns the level.
  std::size_t append_family(std::vector<Cell>& cells, std::uint32_t position) const {
    std::vector<std::uint32_t> lineage;
    for (auto up = position; up != TraceRange::no_parent; up = ranges[up].parent)
      lineage.push_back(up);
    std::string stack;
    for (auto id = lineage.rbegin(); id != lineage.rend(); ++id)
      (stack += ':') += std::to_string(*id + 1);
    const TraceRange& range = ranges[position];
    cells.insert(cells.end(),
                 {std::uint64_t{lineage.size() - 1}, std::uint64_t{range.children},
                  std::uint64_t{position} + 1,
                  cell_if(lineage.size() > 1, std::uint64_t{range.parent} + 1), stack});
    return lineage.size() - 1;
  }

  NameTable names{exact_names};
  std::vector<TraceRange> ranges;
  trace::Anomalies anomalies;

 private:
  /// A signal handler's ranges nest with those of the thread that it interrupted.
  static auto thread_key(const TraceRange& range) {
    return std::pair(range.thread->process->index, range.thread->tid);
  }

  void collect(const trace::Source& source, const Projector* projector) {
    LabelResolver labels(names);
    trace::Scan scan{.order = trace::Order::forward, .payloads = false};
    scan.take = [](unsigned, const trace::Batch&) {};
    scan.commit = [&](unsigned, const trace::Batch& batch) {
      const std::span<const NameId> ids = labels.resolve(batch);
      const auto add = [&](const trace::Range& range, const trace::Thread* thread, Style style) {
        ranges.push_back(
            {range.start_ns, range.start_ns + duration_of(range), thread, ids[range.label], style});
      };
      std::optional<Projector::Cursor> cursor;
      if (projector != nullptr) cursor.emplace(*projector, *batch.thread);
      for (const trace::Range& range : batch.ranges) {
        if (range.whole() && (!cursor || cursor->has_launches(range)))
          add(range, batch.thread, Style::push_pop);
      }
      for (const trace::AsyncRange& range : batch.async_ranges) {
        if (projector != nullptr && projector->projects(range))
          add(range, range.thread, Style::start_end);
      }
    };
    anomalies = source.scan(scan);
    const auto before = [](const TraceRange& a, const TraceRange& b) {
      return thread_key(a) != thread_key(b) ? thread_key(a) < thread_key(b) : opens_before(a, b);
    };
    if (!std::is_sorted(ranges.begin(), ranges.end(), before)) {
      std::stable_sort(ranges.begin(), ranges.end(), before);
    }
  }

  void link() {
    Containment<std::uint32_t> containment;
    for (std::uint32_t position = 0; position < ranges.size(); ++position) {
      TraceRange& range = ranges[position];
      if (position > 0 && thread_key(ranges[position - 1]) != thread_key(range))
        containment.clear();
      if (const std::uint32_t* parent = containment.find_parent(range.start_ns, range.end_ns)) {
        range.parent = *parent;
        ++ranges[*parent].children;
        ranges[*parent].children_ns += range.end_ns - range.start_ns;
      }
      containment.open(range.start_ns, range.end_ns, position);
    }
  }
};

void add_family_columns(std::vector<Column>& columns) {
  for (const char* key : {"Lvl", "NumChild", "RangeId", "ParentId", "RangeStack"}) {
    columns.push_back(column(key));
  }
}

trace::Anomalies list_push_pop_ranges(const trace::Source& source, const RowSink& sink) {
  const RangeForest forest(source, nullptr);
  std::vector<std::uint32_t> order(forest.ranges.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::uint32_t a, std::uint32_t b) {
    const TraceRange &first = forest.ranges[a], &second = forest.ranges[b];
    return std::tie(first.start_ns, first.end_ns) < std::tie(second.start_ns, second.end_ns);
  });
  std::vector<Cell> cells;
  for (const std::uint32_t position : order) {
    const TraceRange& range = forest.ranges[position];
    const trace::Nanos duration = range.end_ns - range.start_ns;
    const std::string tag = forest.tag(range);
    cells = {range.start_ns,
             range.end_ns,
             duration,
             range.children_ns,
             duration - range.children_ns,
             tag,
             std::int64_t{range.thread->process->pid},
             std::int64_t{range.thread->tid}};
    const std::size_t level = forest.append_family(cells, position);
    cells.emplace_back(std::string(2 * level, '-') + tag);
    sink(cells);
  }
  return forest.anomalies;
}

trace::Anomalies list_projected_ranges(const trace::Source& source,
                                       const AttributionOptions& options, const RowSink& sink) {
  const Projector projector(source, options);
  const RangeForest forest(source, &projector);
  std::vector<std::pair<std::uint32_t, Projection>> projected;
  std::optional<Projector::Cursor> cursor;
  for (std::uint32_t position = 0; position < forest.ranges.size(); ++position) {
    const TraceRange& range = forest.ranges[position];
    if (position == 0 || forest.ranges[position - 1].thread != range.thread) {
      cursor.emplace(projector, *range.thread);
    }
    projected.emplace_back(position, cursor->project(range.start_ns, range.end_ns));
  }
  std::stable_sort(projected.begin(), projected.end(), [&](const auto& a, const auto& b) {
    return forest.ranges[a.first].start_ns < forest.ranges[b.first].start_ns;
  });
  std::vector<Cell> cells;
  for (const auto& [position, projection] : projected) {
    const TraceRange& range = forest.ranges[position];
    cells = {forest.tag(range),
             projection.start_ns,
             projection.duration_ns,
             range.start_ns,
             range.end_ns - range.start_ns,
             style_label(range.style),
             std::int64_t{range.thread->process->pid},
             std::int64_t{range.thread->tid},
             projection.launches};
    forest.append_family(cells, position);
    sink(cells);
  }
  return forest.anomalies;
}

}  // namespace

Table nvtx_pushpop_trace(const trace::Source& source) {
  constexpr Unit ns = Unit::nanoseconds;
  std::vector<Column> columns{column("Start (ns)"),
                              column("End (ns)"),
                              column("Duration (ns)", ns),
                              column("DurChild (ns)", ns),
                              column("DurNonChild (ns)", ns),
                              column("Name"),
                              column("PID"),
                              column("TID")};
  add_family_columns(columns);
  columns.emplace_back(column("NameTree")).dashes_indent = true;
  return {std::move(columns),
          [&source](const RowSink& sink) { return list_push_pop_ranges(source, sink); }};
}

Table nvtx_gpu_proj_trace(const trace::Source& source, const AttributionOptions& options) {
  constexpr Unit ns = Unit::nanoseconds;
  std::vector<Column> columns{column("Name"),
                              column("Projected Start (ns)"),
                              column("Projected Duration (ns)", ns),
                              column("Orig Start (ns)"),
                              column("Orig Duration (ns)", ns),
                              column("Style"),
                              column("PID"),
                              column("TID"),
                              column("NumGPUOps", Unit::count)};
  add_family_columns(columns);
  return {std::move(columns), [&source, options](const RowSink& sink) {
            return list_projected_ranges(source, options, sink);
          }};
}

}  // namespace pushpop::analysis::nsys
