#pragma once

#include <cstddef>

#include "trace/source.hpp"

namespace pushpop::cli {

/// Prints the `most_rows` largest rows of the summary, and the anomalies, on standard error.
/// Returns whether there were any ranges, marks or GPU work; if not, it has printed only the
/// anomalies.
bool print_short_summary(const trace::Source& source, std::size_t most_rows = 15);

}  // namespace pushpop::cli
