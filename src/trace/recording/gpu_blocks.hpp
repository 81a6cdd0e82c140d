#pragma once

#include <functional>

#include "trace/gpu_events.hpp"
#include "trace/recording/recorded_process.hpp"
#include "trace/selection.hpp"

namespace pushpop::trace {

void scan_gpu_blocks(const RecordedProcess& recorded, const Selection& selection,
                     const std::function<void(const GpuBatch&)>& take);

}  // namespace pushpop::trace
