// The GPU time of any span of launches, without visiting all of them.
#pragma once

#include <vector>

#include "analysis/gpu/launches.hpp"

namespace pushpop::analysis {

/// A cut is a place in a list where all earlier launches' work has ended before any later one's
/// starts: every launch on one stream, and every synchronisation on several. Busy time adds up
/// across cuts, so only the two ends of a span need their intervals merged.
class BusyIndex {
 public:
  /// Both must outlive it.
  BusyIndex(const ProcessWork& work, const LaunchList& list);

  /// The span is not empty.
  GpuTime time_of(LaunchSpan span, IntervalUnion& scratch) const;

 private:
  static constexpr trace::Nanos no_cut = -1;

  GpuTime merge(LaunchSpan span, IntervalUnion& scratch) const;

  const ProcessWork& work_;
  const LaunchList& list_;
  LargeVector<trace::Nanos> busy_before_;  ///< For each launch that follows a cut.
};

}  // namespace pushpop::analysis
