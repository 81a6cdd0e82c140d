#pragma once

#include <cstdio>

#include "trace/source.hpp"

namespace pushpop::exports {

/// Writes every event as one JSON object a line. docs/dump.md has the fields.
/// `list_silent_threads` adds a line for each thread that has a name and no events.
trace::Anomalies write_dump(const trace::Source& source, bool list_silent_threads, std::FILE* file);

}  // namespace pushpop::exports
