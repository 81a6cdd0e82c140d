#include "export/html/trends.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace pushpop::exports {
namespace {

std::vector<Trend> empty_trends(std::size_t count, std::size_t shared_bins) {
  constexpr std::size_t finest = 240;
  constexpr std::size_t coarsest = 8;
  constexpr std::size_t always_finest = 24;
  std::vector<Trend> trends(count);
  for (std::size_t index = 0; index < count; ++index) {
    trends[index].bins.resize(
        index < always_finest ? finest : std::clamp(shared_bins / count, coarsest, finest));
  }
  return trends;
}

void merge_trends(std::vector<Trend>& into, const std::vector<Trend>& from) {
  for (std::size_t index = 0; index < into.size(); ++index) into[index].merge(from[index]);
}

}  // namespace

void TrendBin::merge(const TrendBin& other) {
  count += other.count;
  sum += other.sum;
  min = std::min(min, other.min);
  if (other.max > max || (other.max == max && other.max_at_ns < max_at_ns)) {
    max = other.max;
    max_at_ns = other.max_at_ns;
  }
  if (other.last_at_ns >= last_at_ns) {
    last = other.last;
    last_at_ns = other.last_at_ns;
  }
}

void Trend::add(double share, trace::Nanos time_ns, double value) {
  const TrendBin one{1, value, value, value, time_ns, time_ns, value};
  if (bin_per_value) {
    bins.push_back(one);
  } else {
    bins[std::min(std::size_t(share * double(bins.size())), bins.size() - 1)].merge(one);
  }
}

void Trend::merge(const Trend& other) {
  if (bin_per_value) {
    bins.insert(bins.end(), other.bins.begin(), other.bins.end());
    std::sort(bins.begin(), bins.end(), [](const TrendBin& a, const TrendBin& b) {
      return std::tie(a.max_at_ns, a.max) < std::tie(b.max_at_ns, b.max);
    });
  } else {
    for (std::size_t bin = 0; bin < bins.size(); ++bin) bins[bin].merge(other.bins[bin]);
  }
}

Trends measure_trends(const trace::Source& source, const Survey& survey,
                      const analysis::Summary& summary, const analysis::NameOptions& names,
                      std::size_t most_rows, std::size_t most_series) {
  // With the summary's names and room for no other, the table groups names just as the summary did.
  analysis::NameTable table({names.keep_suffixes, summary.rows.size()});
  std::vector<std::array<std::size_t, 2>> rows_of_name(summary.rows.size(), {SIZE_MAX, SIZE_MAX});
  for (std::size_t index = 0; index < summary.rows.size(); ++index) {
    const analysis::SummaryRow& row = summary.rows[index];
    rows_of_name[table.intern(row.domain, row.name).id][std::size_t(row.style)] = index;
  }

  Trends trends{empty_trends(std::min(most_rows, summary.rows.size()), 32'000),
                empty_trends(std::min(most_series, survey.series.all().size()), 4'000)};
  for (std::size_t index = 0; index < trends.rows.size(); ++index) {
    Trend& trend = trends.rows[index];
    if (summary.rows[index].count <= trend.bins.size()) trend = {.bin_per_value = true};
  }
  const double per_ns = 1 / (double(survey.latest_ns) - double(survey.earliest_ns) + 1);
  const auto add = [&](std::vector<Trend>& all, std::size_t index, trace::Nanos time_ns,
                       double value) {
    if (index >= all.size()) return;
    all[index].add((double(time_ns) - double(survey.earliest_ns)) * per_ns, time_ns, value);
  };

  trace::Scan scan{.payloads = survey.plots_marks};
  std::vector<Trends> parts(scan.workers, trends);
  std::vector<analysis::LabelResolver> resolvers(scan.workers, analysis::LabelResolver(table));
  scan.take = [&](unsigned worker, const trace::Batch& batch) {
    const std::span<const analysis::NameId> ids = resolvers[worker].resolve(batch);
    const auto add_range = [&](const trace::Range& range, analysis::Style style) {
      if (!range.whole() || ids[range.label] >= rows_of_name.size()) return;
      add(parts[worker].rows, rows_of_name[ids[range.label]][std::size_t(style)], range.start_ns,
          double(analysis::duration_of(range)));
    };
    for (const trace::Range& range : batch.ranges) add_range(range, analysis::Style::push_pop);
    for (const trace::AsyncRange& range : batch.async_ranges) {
      if (analysis::is_start_end(range)) add_range(range, analysis::Style::start_end);
    }
    for_each_sample(batch, survey.plots_marks,
                    [&](const SeriesKey& key, trace::Nanos time_ns, double value) {
                      add(parts[worker].series, survey.series.index_of(key), time_ns, value);
                    });
  };
  source.scan(scan);

  for (const Trends& part : parts) {
    merge_trends(trends.rows, part.rows);
    merge_trends(trends.series, part.series);
  }
  return trends;
}

}  // namespace pushpop::exports
