#include "analysis/summary.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <tuple>

#include "analysis/gatherer.hpp"

namespace pushpop::analysis {
namespace {

using StatisticsByName = EntriesByKey<RangeStatistics>;

void add_ranges(const trace::Batch& batch, std::span<const NameId> names,
                StatisticsByName& statistics) {
  std::vector<RangeStatistics*> by_label(names.size());
  for (const trace::Range& range : batch.ranges) {
    RangeStatistics*& entry = by_label[range.label];
    if (entry == nullptr) [[unlikely]] {
      entry = &statistics.at(row_key(names[range.label], Style::push_pop));
    }
    entry->add(range, range.self_ns);
  }
  for (const trace::AsyncRange& range : batch.async_ranges) {
    if (!is_start_end(range)) continue;
    statistics.at(row_key(names[range.label], Style::start_end)).add(range, duration_of(range));
  }
}

void add_gpu_time(const trace::Batch& batch, std::span<const NameId> names, const Attribution& gpu,
                  StatisticsByName& statistics) {
  Attribution::Cursor cursor(gpu, *batch.thread);
  const auto add = [&](const auto& range, Style style) {
    if (const GpuTime time = cursor.time_of(range)) {
      statistics.at(row_key(names[range.label], style)).add_gpu(time);
    }
  };
  for (const trace::Range& range : batch.ranges) add(range, Style::push_pop);
  for (const trace::AsyncRange& range : batch.async_ranges) add(range, Style::start_end);
}

/// Adds the GPU time that is in no range on the CPU: that of replayed ranges, and of none.
void add_other_gpu_time(const Attribution& gpu, const NameOptions& naming, NameTable& names,
                        StatisticsByName& statistics) {
  const auto row = [&](std::string_view domain, std::string_view name) -> RangeStatistics& {
    return statistics.at(row_key(names.intern(domain, name).id, Style::push_pop));
  };
  gpu.for_each_replayed_range(naming, [&](const ReplayedRange& range) {
    row(range.path.back()->domain, range.path.back()->name).add_gpu(range.time);
  });
  const GpuTotals unattributed = gpu.unattributed();
  if (unattributed.operations > 0) row("", no_range).gpu.merge(unattributed);
}

trace::Nanos gpu_busy_stddev(const RangeStatistics& statistics) {
  if (statistics.gpu.ranges < 2) return 0;
  const TotalNanos sum = statistics.gpu.busy_ns;
  const TotalNanos mean_squares = sum * sum / statistics.gpu.ranges;
  const TotalNanos spread =
      statistics.gpu_busy_squares - std::min(mean_squares, statistics.gpu_busy_squares);
  return std::llround(std::sqrt(double(spread) / double(statistics.gpu.ranges - 1)));
}

std::vector<SummaryRow> sorted_rows(StatisticsByName statistics, const NameTable& names) {
  std::vector<SummaryRow> rows;
  rows.reserve(statistics.entries.size());
  for (std::uint32_t id = 0; id < statistics.ids.size(); ++id) {
    const auto [name, style] = IdMap::unpair(statistics.ids.key(id));
    RangeStatistics& entry = statistics.entries.front();
    const Distribution distribution = entry.distribution();
    rows.push_back(
        {std::move(entry), distribution, names[name].name, names[name].domain, Style(style)});
    statistics.entries.pop_front();
  }
  std::sort(rows.begin(), rows.end(), [](const SummaryRow& a, const SummaryRow& b) {
    return std::tie(b.total_ns, b.partial_ns, b.gpu.busy_ns, a.domain, a.name, a.style) <
           std::tie(a.total_ns, a.partial_ns, a.gpu.busy_ns, b.domain, b.name, b.style);
  });
  return rows;
}

}  // namespace

std::string_view style_name(Style style) {
  return style == Style::push_pop ? "push_pop" : "start_end";
}

std::string row_title(std::string_view domain, std::string_view name, Style style) {
  return qualified_name(domain, name.empty() ? "(no name)" : name) +
         (style == Style::start_end ? " (start/end)" : "");
}

void RangeStatistics::add_gpu(const GpuTime& time) {
  gpu.add(time);
  gpu_busy_squares += TotalNanos(time.busy_ns) * TotalNanos(time.busy_ns);
}

void RangeStatistics::merge(const RangeStatistics& other) {
  RangeTotals::merge(other);
  min_ns = std::min(min_ns, other.min_ns);
  max_ns = std::max(max_ns, other.max_ns);
  histogram.merge(other.histogram);
  gpu_busy_squares += other.gpu_busy_squares;
}

Distribution RangeStatistics::distribution() const {
  if (count == 0) return {.gpu_busy_stddev_ns = gpu_busy_stddev(*this)};
  const std::vector<Histogram::Bucket> buckets = histogram.buckets();
  const auto value_of = [&](const Histogram::Bucket& bucket) {
    return std::clamp(bucket.middle_ns(), min_ns, max_ns);
  };
  const auto shortest = [&](std::uint64_t rank) {
    if (rank == count) return max_ns;
    auto bucket = buckets.begin();
    for (; rank > bucket->count; ++bucket) rank -= bucket->count;
    return value_of(*bucket);
  };
  const auto percentile = [&](unsigned percent) { return shortest((count * percent + 99) / 100); };

  const double mean = double(total_ns) / double(count);
  double squares = 0;
  for (const Histogram::Bucket& bucket : buckets) {
    squares += double(bucket.count) * std::pow(double(value_of(bucket)) - mean, 2);
  }
  const trace::Nanos low_middle = shortest((count + 1) / 2);
  return {.mean_ns = trace::Nanos((total_ns + count / 2) / count),
          .p25_ns = percentile(25),
          .median_ns = low_middle + (shortest(count / 2 + 1) - low_middle) / 2,
          .p75_ns = percentile(75),
          .p99_ns = percentile(99),
          .stddev_ns = count > 1 ? std::llround(std::sqrt(squares / double(count - 1))) : 0,
          .gpu_busy_stddev_ns = gpu_busy_stddev(*this)};
}

Summary summarize(const trace::Source& source, const SummaryOptions& options) {
  const Attribution gpu(source, options.attribution);
  const bool has_gpu_work = gpu.has_work();
  NameTable names(options.names);
  trace::Scan scan{.payloads = false};
  std::vector<LabelResolver> labels(scan.workers, LabelResolver(names));
  Gatherer<RangeStatistics> gatherer(scan.workers);
  std::atomic<std::uint64_t> marks = 0;
  scan.take = [&](unsigned worker, const trace::Batch& batch) {
    const std::span<const NameId> ids = labels[worker].resolve(batch);
    StatisticsByName& statistics = gatherer.begin_batch(worker);
    add_ranges(batch, ids, statistics);
    if (has_gpu_work && batch.thread != nullptr) add_gpu_time(batch, ids, gpu, statistics);
    marks += batch.marks.size();
  };

  Summary summary{.anomalies = source.scan(scan)};
  summary.marks = marks;
  StatisticsByName statistics = gatherer.finish();
  if (has_gpu_work) add_other_gpu_time(gpu, options.names, names, statistics);
  names.add_anomalies(summary.anomalies);
  summary.rows = sorted_rows(std::move(statistics), names);
  return summary;
}

}  // namespace pushpop::analysis
