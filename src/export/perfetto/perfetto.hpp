#pragma once

#include <cstdio>

#include "analysis/gpu/attribution.hpp"
#include "export/timeline/survey.hpp"
#include "trace/source.hpp"

namespace pushpop::exports {

/// Writes the timeline as Perfetto's protobuf. docs/export.md describes the tracks.
void write_perfetto(const trace::Source& source, const Survey& survey,
                    const analysis::AttributionOptions& gpu, std::FILE* file);

}  // namespace pushpop::exports
