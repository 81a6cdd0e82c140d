// Durations and counters over time, thinned to what a chart can show without losing a spike.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "analysis/summary.hpp"
#include "export/timeline/survey.hpp"
#include "trace/source.hpp"

namespace pushpop::exports {

/// The values of one stretch of time.
struct TrendBin {
  std::uint64_t count = 0;
  double sum = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  trace::Nanos max_at_ns = 0;  ///< The first time that the value was `max`.
  trace::Nanos last_at_ns = std::numeric_limits<trace::Nanos>::min();
  double last = 0;

  void merge(const TrendBin& other);
};

struct Trend {
  /// Equal stretches from a survey's earliest time to its latest, or else one for each value.
  std::vector<TrendBin> bins;
  bool bin_per_value = false;

  /// `share` is how far through the survey's time the value comes, from 0 to 1.
  void add(double share, trace::Nanos time_ns, double value);
  void merge(const Trend& other);
};

struct Trends {
  std::vector<Trend> rows;    ///< Durations of whole ranges, by their start.
  std::vector<Trend> series;  ///< In the order of the survey's.
};

/// Measures the first `most_rows` of the summary and the first `most_series` of the survey. The
/// more there are, the coarser all but the first few get.
Trends measure_trends(const trace::Source& source, const Survey& survey,
                      const analysis::Summary& summary, const analysis::NameOptions& names,
                      std::size_t most_rows, std::size_t most_series);

}  // namespace pushpop::exports
