// The two inputs of `diff`, named and filtered alike.
#pragma once

#include <memory>
#include <string>

#include "analysis/summary.hpp"

namespace pushpop::cli {

struct DiffInputs {
  std::string old_path, new_path;
  trace::Selection selection;
  analysis::NameOptions names;
};

struct DiffSide {
  /// Null for a saved summary. The anomalies point into it.
  std::unique_ptr<trace::Source> source;
  analysis::Summary summary;
};

struct DiffSides {
  DiffSide before, after;
};

/// Throws trace::Error if a saved summary cannot be treated as the other side is.
DiffSides read_diff_sides(const DiffInputs& inputs);

}  // namespace pushpop::cli
