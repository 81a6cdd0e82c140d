// The slowest instances of each range, and where their extra time went.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/summary.hpp"

namespace pushpop::analysis {

struct Outlier {
  /// The children of one name, or the range's own time: whichever lies furthest above its mean in
  /// the instances that are not listed.
  struct Cause {
    bool is_self = false;
    std::string name;
    std::string domain;
    trace::Nanos extra_ns = 0;
  };

  std::string name;
  std::string domain;
  Style style = Style::push_pop;
  const trace::Thread* thread = nullptr;
  trace::Nanos start_ns = 0;
  trace::Nanos duration_ns = 0;
  trace::Nanos median_ns = 0;  ///< Of all whole instances of the name, like `count`.
  std::uint64_t count = 0;
  std::optional<Cause> cause;  ///< Empty for a lone instance, or one that took no longer.
};

struct Outliers {
  /// Name by name, slowest first. The name that is furthest above its median comes first.
  std::vector<Outlier> rows;
  trace::Anomalies anomalies;
};

struct OutlierOptions {
  NameOptions names;
  std::size_t slowest = 3;  ///< For each name; but the faster half is kept to compare them with.
};

/// Scans the source twice.
Outliers find_outliers(const trace::Source& source, const OutlierOptions& options = {});

}  // namespace pushpop::analysis
