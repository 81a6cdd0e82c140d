// What a picture of a recording must know before it draws the first event.
#pragma once

#include <cstdint>

#include "export/timeline/series.hpp"
#include "trace/source.hpp"

namespace pushpop::exports {

struct Survey {
  std::uint64_t events = 0;
  trace::Nanos earliest_ns = 0;  ///< Both are 0 if there are no events.
  trace::Nanos latest_ns = 0;
  bool plots_marks = false;
  SeriesList series;
  trace::Anomalies anomalies;

  /// The time that a viewer is to call 0. Viewers drop negative times, which a program can supply.
  trace::Nanos origin_ns() const { return earliest_ns < 0 ? earliest_ns : 0; }
};

/// `plot_marks` makes series of the numbers in marks' payloads.
Survey take_survey(const trace::Source& source, bool plot_marks);

}  // namespace pushpop::exports
