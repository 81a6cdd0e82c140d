// Reports on counters, locks, memory and the fields of payloads.
#pragma once

#include <string>
#include <vector>

#include "analysis/table.hpp"
#include "trace/source.hpp"

namespace pushpop::analysis {

/// One row for each counter of each process.
Table counters_table(const trace::Source& source);

/// One row for each name of a lock, the longest waited for first.
Table locks_table(const trace::Source& source);

/// One row for each heap of each process, the highest peak first.
Table memory_table(const trace::Source& source);

/// One row for each region that was never released, the largest first.
Table unreleased_table(const trace::Source& source);

/// A field is named by its path, such as "shape.rows", or failing that by any part of the path in
/// either case.
struct PayloadQuery {
  std::vector<std::string> sum;  ///< Empty for every numeric field.
  std::vector<std::string> group_by;
};

/// One row for each name, group and summed field. Throws trace::Error if no event has some field.
Table payloads_table(const trace::Source& source, const PayloadQuery& query);

}  // namespace pushpop::analysis
