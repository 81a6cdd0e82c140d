#pragma once

#include <cstdio>

#include "export/timeline/survey.hpp"
#include "trace/source.hpp"

namespace pushpop::exports {

/// Writes the timeline as Perfetto's protobuf. docs/export.md describes the tracks.
void write_perfetto(const trace::Source& source, const Survey& survey, std::FILE* file);

}  // namespace pushpop::exports
