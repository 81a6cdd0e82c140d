#pragma once

#include <vector>

#include "trace/extension_events.hpp"
#include "trace/recording/recorded_process.hpp"

namespace pushpop::trace {

/// Appends the names that the process gave to things other than threads.
void add_object_names(const RecordedProcess& recorded, std::vector<ObjectName>& names);

}  // namespace pushpop::trace
