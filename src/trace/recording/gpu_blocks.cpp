#include "trace/recording/gpu_blocks.hpp"

namespace pushpop::trace {

void scan_gpu_blocks(const RecordedProcess& /*recorded*/, const Selection& /*selection*/,
                     const std::function<void(const GpuBatch&)>& /*take*/) {}

}  // namespace pushpop::trace
