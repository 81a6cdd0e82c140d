#pragma once

#include <cstdio>

#include "analysis/gpu/attribution.hpp"
#include "export/timeline/survey.hpp"
#include "trace/source.hpp"

namespace pushpop::exports {

/// Writes the timeline in Chrome's Trace Event Format, one event a line.
void write_chrome(const trace::Source& source, const Survey& survey,
                  const analysis::AttributionOptions& gpu, std::FILE* file);

}  // namespace pushpop::exports
