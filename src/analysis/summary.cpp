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
    return std::tie(b.total_ns, b.partial_ns, a.domain, a.name, a.style) <
           std::tie(a.total_ns, a.partial_ns, b.domain, b.name, b.style);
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

void RangeStatistics::merge(const RangeStatistics& other) {
  RangeTotals::merge(other);
  min_ns = std::min(min_ns, other.min_ns);
  max_ns = std::max(max_ns, other.max_ns);
  histogram.merge(other.histogram);
}

Distribution RangeStatistics::distribution() const {
  if (count == 0) return {};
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
          .stddev_ns = count > 1 ? std::llround(std::sqrt(squares / double(count - 1))) : 0};
}

Summary summarize(const trace::Source& source, const SummaryOptions& options) {
  NameTable names(options.names);
  trace::Scan scan{.payloads = false};
  std::vector<LabelResolver> labels(scan.workers, LabelResolver(names));
  Gatherer<RangeStatistics> gatherer(scan.workers);
  std::atomic<std::uint64_t> marks = 0;
  scan.take = [&](unsigned worker, const trace::Batch& batch) {
    add_ranges(batch, labels[worker].resolve(batch), gatherer.begin_batch(worker));
    marks += batch.marks.size();
  };

  Summary summary{.anomalies = source.scan(scan)};
  summary.marks = marks;
  names.add_anomalies(summary.anomalies);
  summary.rows = sorted_rows(gatherer.finish(), names);
  return summary;
}

}  // namespace pushpop::analysis
