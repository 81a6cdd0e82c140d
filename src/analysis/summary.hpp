// Statistics for each name: what `stats` shows and `diff` compares.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/gpu/attribution.hpp"
#include "analysis/histogram.hpp"
#include "analysis/names.hpp"
#include "analysis/range_totals.hpp"
#include "trace/source.hpp"

namespace pushpop::analysis {

enum class Style : std::uint8_t { push_pop, start_end };

std::string_view style_name(Style style);

inline std::uint64_t row_key(NameId name, Style style) {
  return IdMap::pair(name, std::uint32_t(style));
}

/// How people see a row: "domain:name", and its style unless that is push/pop.
std::string row_title(std::string_view domain, std::string_view name, Style style);

/// Waits for locks and holds of them are no part of the summary.
inline bool is_start_end(const trace::AsyncRange& range) {
  return range.kind == trace::AsyncKind::start_end || range.kind == trace::AsyncKind::deferred;
}

/// Exact up to Histogram::exact_limit instances, and within 0.4% past that.
struct Distribution {
  trace::Nanos mean_ns = 0;  ///< Always exact, but for rounding.
  trace::Nanos p25_ns = 0;
  trace::Nanos median_ns = 0;
  trace::Nanos p75_ns = 0;
  trace::Nanos p99_ns = 0;
  trace::Nanos stddev_ns = 0;
  trace::Nanos gpu_busy_stddev_ns = 0;  ///< Over the instances that had GPU work; exact.
};

/// All but `unfinished`, `clipped` and the partial times describe whole ranges only.
struct RangeStatistics : RangeTotals {
  trace::Nanos min_ns = std::numeric_limits<trace::Nanos>::max();
  trace::Nanos max_ns = 0;
  Histogram histogram;
  TotalNanos gpu_busy_squares = 0;

  void add(const trace::Range& range, trace::Nanos self) {
    if (!range.whole()) [[unlikely]] {
      add_partial(range, self);
      return;
    }
    const trace::Nanos duration = duration_of(range);
    add_whole(duration, self);
    if (duration < min_ns) min_ns = duration;
    if (duration > max_ns) max_ns = duration;
    histogram.add(duration);
  }

  void add_gpu(const GpuTime& time);
  void merge(const RangeStatistics& other);

  /// Durations are zero if `count` is.
  Distribution distribution() const;
};

struct SummaryRow : RangeStatistics, Distribution {
  std::string name;
  std::string domain;
  Style style = Style::push_pop;
};

struct Summary {
  std::vector<SummaryRow> rows;  ///< Largest total first. `no_range` may be among them.
  std::uint64_t marks = 0;
  trace::Anomalies anomalies;
};

struct SummaryOptions {
  NameOptions names;
  AttributionOptions attribution;
};

Summary summarize(const trace::Source& source, const SummaryOptions& options = {});

}  // namespace pushpop::analysis
