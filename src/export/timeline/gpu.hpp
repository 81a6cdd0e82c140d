#pragma once

#include "analysis/gpu/attribution.hpp"
#include "export/timeline/gpu_lanes.hpp"
#include "trace/source.hpp"

namespace pushpop::exports {

/// Draws CUDA calls under their threads, work by device and stream, an arrow to each piece of work
/// from its launch, and each range from the start of its first work to the end of its last.
void draw_gpu(const trace::Source& source, const analysis::AttributionOptions& options,
              GpuSink& sink);

}  // namespace pushpop::exports
