// Nsight Systems' reports, with its columns, number formats and order of rows. Unfinished and
// clipped ranges are no part of them. The source must outlive each table.
#pragma once

#include <optional>

#include "analysis/gpu/attribution.hpp"
#include "analysis/summary.hpp"
#include "analysis/table.hpp"
#include "trace/source.hpp"

namespace pushpop::analysis::nsys {

/// nvtx_sum, or with a style nvtx_pushpop_sum or nvtx_startend_sum.
Table nvtx_sum(const trace::Source& source, std::optional<Style> only = {});
Table nvtx_pushpop_trace(const trace::Source& source);

Table nvtx_gpu_proj_sum(const trace::Source& source, const AttributionOptions& options);
Table nvtx_gpu_proj_trace(const trace::Source& source, const AttributionOptions& options);
Table nvtx_kern_sum(const trace::Source& source, const AttributionOptions& options);

Table cuda_gpu_kern_sum(const trace::Source& source);
Table cuda_gpu_mem_time_sum(const trace::Source& source);
Table cuda_api_sum(const trace::Source& source);

}  // namespace pushpop::analysis::nsys
