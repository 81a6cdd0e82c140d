// What `check` prints: each anomaly with its place.
#pragma once

#include <cstdio>

#include "trace/anomaly.hpp"

namespace pushpop::exports {

/// For people: each kind once, with its places below it.
void write_findings_text(const trace::Anomalies& anomalies, std::FILE* file);

/// `{"anomalies": [...]}`, with an entry for each kind and thread.
void write_findings_json(const trace::Anomalies& anomalies, std::FILE* file);

}  // namespace pushpop::exports
