// What changed between two summaries, and whether it is more than noise.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/summary.hpp"

namespace pushpop::analysis {

/// What the verdict goes by.
enum class Metric : std::uint8_t { median, total };

enum class Verdict : std::uint8_t {
  same,  ///< As far as can be told from the noise.
  faster,
  slower,
  regressed,  ///< Slower, and past the threshold.
  appeared,
  vanished,
  unmeasured,  ///< On both sides, but one has no whole instance.
};

std::string_view verdict_name(Verdict verdict);

/// One side of a row: all that a saved summary holds of it. All zero if it has no such range.
struct Measured : RangeTotals, Distribution {
  bool present() const { return count + unfinished + clipped > 0; }
};

struct DiffRow {
  std::string name;
  std::string domain;
  Style style = Style::push_pop;
  Measured before, after;
  /// The change in the chosen metric that chance could explain.
  std::optional<double> noise_percent;
  Verdict verdict = Verdict::same;

  /// Empty if there is nothing to compare.
  std::optional<double> change_percent(Metric metric) const;
};

struct Diff {
  std::vector<DiffRow> rows;  ///< Largest change in total time first.
  trace::Anomalies anomalies;
};

struct DiffOptions {
  Metric metric = Metric::median;
  std::optional<double> fail_above_percent;
};

Diff diff_summaries(const Summary& before, const Summary& after, const DiffOptions& options = {});

}  // namespace pushpop::analysis
