// Push/pop ranges, merged by the names of all their ancestors.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/gpu/attribution.hpp"
#include "analysis/names.hpp"
#include "analysis/range_totals.hpp"
#include "trace/source.hpp"

namespace pushpop::analysis {

/// A parent's `seen_ns` covers its children's, unless ranges of different domains cross.
struct CallNode : RangeTotals {
  static constexpr std::uint32_t no_parent = UINT32_MAX;

  std::string name;
  std::string domain;
  std::uint32_t parent = no_parent;  ///< Index into CallTree::nodes.
  std::uint32_t depth = 0;
  const trace::Thread* thread = nullptr;  ///< Null if threads are merged, or it has no thread.
};

struct CallTree {
  /// Depth first: each node is followed by its children, largest `seen_ns` first.
  std::vector<CallNode> nodes;
  trace::Anomalies anomalies;
};

struct CallTreeOptions {
  NameOptions names;  ///< Its limit also bounds the nodes: later paths end in `other_names`.
  bool per_thread = false;
  AttributionOptions attribution;
};

CallTree build_call_tree(const trace::Source& source, const CallTreeOptions& options = {});

}  // namespace pushpop::analysis
