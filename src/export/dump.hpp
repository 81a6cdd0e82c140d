#pragma once

#include <cstdio>

#include "trace/source.hpp"

namespace pushpop::exports {

/// Writes every event as one JSON object a line. docs/dump.md has the fields.
trace::Anomalies write_dump(const trace::Source& source, std::FILE* file);

}  // namespace pushpop::exports
