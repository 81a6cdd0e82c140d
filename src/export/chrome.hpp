#pragma once

#include <cstdio>

#include "export/timeline/survey.hpp"
#include "trace/source.hpp"

namespace pushpop::exports {

/// Writes the timeline in Chrome's Trace Event Format, one event a line.
void write_chrome(const trace::Source& source, const Survey& survey, std::FILE* file);

}  // namespace pushpop::exports
