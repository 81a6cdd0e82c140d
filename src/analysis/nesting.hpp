#pragma once

#include <vector>

#include "trace/source.hpp"

namespace pushpop::analysis {

/// Finds the parent of each push/pop range of a batch, and carries a value from it to its children.
template <typename Context>
class Nesting {
 public:
  /// Calls `visit(parent's context, range, is_enclosing)`, which returns the range's own context,
  /// for the enclosing ranges and then the batch's own. Outermost ranges get `root`.
  template <typename Visit>
  void walk(const trace::Batch& batch, const Context& root, const Visit& visit) {
    open_.clear();
    const auto enter = [&](const trace::Range& range, bool is_enclosing) {
      while (!open_.empty() && !contains(batch, *open_.back().range, range)) open_.pop_back();
      const Context& parent = open_.empty() ? root : open_.back().context;
      open_.push_back({&range, visit(parent, range, is_enclosing)});
    };
    for (const trace::Range& range : batch.enclosing) enter(range, true);
    for (const trace::Range& range : batch.ranges) enter(range, false);
  }

 private:
  struct Open {
    const trace::Range* range;
    Context context;
  };

  static bool contains(const trace::Batch& batch, const trace::Range& earlier,
                       const trace::Range& later) {
    if (later.end_ns != earlier.end_ns) return later.end_ns < earlier.end_ns;
    // On a coarse clock a sibling can start and end in the tick of the pop before it.
    return later.depth > earlier.depth ||
           batch.labels[later.label].domain != batch.labels[earlier.label].domain;
  }

  std::vector<Open> open_;
};

}  // namespace pushpop::analysis
