#include "analysis/diff.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>

namespace pushpop::analysis {
namespace {

/// Wide, because a gate tests every row and durations have long tails.
constexpr double standard_errors = 4;
/// Caches, code placement and the clock's grain move every instance of a run by about this much.
constexpr double least_noise_ns = 200;
/// Covers the error of two quantiles that were read from buckets.
constexpr double least_noise_share = 0.01;
/// With fewer instances the spread says little, and a fixed allowance stands in for it.
constexpr std::uint64_t fewest_with_spread = 5;
constexpr double unknown_noise_share = 0.25;
constexpr double unknown_noise_ns = 1e6;

double value_of(const Measured& side, Metric metric) {
  return metric == Metric::median ? double(side.median_ns) : double(side.total_ns);
}

double standard_error(const Measured& side, Metric metric) {
  const double root = std::sqrt(double(side.count));
  // For a normal distribution, the median's error is 0.93 interquartile ranges over the root.
  return metric == Metric::median ? 0.93 * double(side.p75_ns - side.p25_ns) / root
                                  : double(side.stddev_ns) * root;
}

/// A median between two clusters of durations jumps from one to the other by chance. In a real
/// shift, one of the quartiles moves the same way by at least a quarter as much.
bool quartile_follows(const Measured& before, const Measured& after) {
  const auto ratio = [&](trace::Nanos Distribution::*member) {
    return std::log(double(after.*member + 1) / double(before.*member + 1));
  };
  const double median = ratio(&Distribution::median_ns);
  if (median == 0) return true;
  return std::max(ratio(&Distribution::p25_ns) / median, ratio(&Distribution::p75_ns) / median) >=
         0.25;
}

double noise_ns(const Measured& before, const Measured& after, Metric metric) {
  const double old_value = value_of(before, metric);
  const double instances = metric == Metric::median ? 1 : double(before.count);
  double noise =
      least_noise_ns * instances + least_noise_share * old_value +
      standard_errors * std::hypot(standard_error(before, metric), standard_error(after, metric));
  if (std::min(before.count, after.count) < fewest_with_spread) {
    noise = std::max(noise, unknown_noise_share * old_value + unknown_noise_ns);
  }
  if (metric == Metric::median && !quartile_follows(before, after)) {
    noise = std::max(noise, std::abs(value_of(after, metric) - old_value));
  }
  return noise;
}

void judge(DiffRow& row, const DiffOptions& options) {
  if (!row.before.present() || !row.after.present()) {
    row.verdict = row.after.present() ? Verdict::appeared : Verdict::vanished;
    return;
  }
  const std::optional<double> percent = row.change_percent(options.metric);
  if (!percent) {
    row.verdict = Verdict::unmeasured;
    return;
  }
  const double old_value = value_of(row.before, options.metric);
  const double change = value_of(row.after, options.metric) - old_value;
  const double noise = noise_ns(row.before, row.after, options.metric);
  row.noise_percent = 100 * noise / std::max(old_value, 1.0);
  if (change < -noise) row.verdict = Verdict::faster;
  if (change > noise) {
    const bool fails = options.fail_above_percent && *percent > *options.fail_above_percent;
    row.verdict = fails ? Verdict::regressed : Verdict::slower;
  }
}

TotalNanos effect_of(const DiffRow& row) {
  const TotalNanos before = row.before.total_ns;
  const TotalNanos after = row.after.total_ns;
  return std::max(before, after) - std::min(before, after);
}

}  // namespace

std::string_view verdict_name(Verdict verdict) {
  constexpr std::array names{"same", "faster",   "slower",    "regressed",
                             "new",  "vanished", "unmeasured"};
  return names[std::size_t(verdict)];
}

std::optional<double> DiffRow::change_percent(Metric metric) const {
  if (before.count == 0 || after.count == 0) return std::nullopt;
  const double old_value = value_of(before, metric);
  return 100 * (value_of(after, metric) - old_value) / std::max(old_value, 1.0);
}

Diff diff_summaries(const Summary& before, const Summary& after, const DiffOptions& options) {
  std::map<std::tuple<std::string_view, std::string_view, Style>, DiffRow> rows;
  const auto add_side = [&](const Summary& summary, Measured DiffRow::*side) {
    for (const SummaryRow& row : summary.rows) {
      const auto placed = rows.try_emplace({row.domain, row.name, row.style},
                                           DiffRow{row.name, row.domain, row.style});
      placed.first->second.*side = {row, row};
    }
  };
  add_side(before, &DiffRow::before);
  add_side(after, &DiffRow::after);

  Diff diff{.anomalies = after.anomalies};
  for (const trace::Anomaly& anomaly : before.anomalies) {
    trace::add_anomaly(diff.anomalies, anomaly);
  }
  diff.rows.reserve(rows.size());
  for (auto& [key, row] : rows) judge(diff.rows.emplace_back(std::move(row)), options);
  std::stable_sort(diff.rows.begin(), diff.rows.end(),
                   [](const DiffRow& a, const DiffRow& b) { return effect_of(a) > effect_of(b); });
  return diff;
}

}  // namespace pushpop::analysis
