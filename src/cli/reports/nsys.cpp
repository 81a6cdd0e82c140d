// The reports of Nsight Systems.
#include "analysis/nsys/reports.hpp"
#include "cli/output.hpp"
#include "cli/report.hpp"

namespace pushpop::cli {
namespace {

ReportFamily describe_nsys_reports() {
  namespace nsys = analysis::nsys;
  const auto of_style = [](std::optional<analysis::Style> style) {
    return [style](const trace::Source& source) { return nsys::nvtx_sum(source, style); };
  };
  const auto attributed = [](auto report) {
    return [report](const trace::Source& source) { return report(source, attribution_options()); };
  };
  return {{
      {"nvtx_sum", "As nsys: all ranges by name", of_style(std::nullopt)},
      {"nvtx_pushpop_sum", "As nsys: push/pop ranges by name", of_style(analysis::Style::push_pop)},
      {"nvtx_startend_sum", "As nsys: start/end ranges by name",
       of_style(analysis::Style::start_end)},
      {"nvtx_pushpop_trace", "As nsys: every push/pop range", nsys::nvtx_pushpop_trace},
      {"nvtx_gpu_proj_sum", "As nsys: the span of ranges' GPU work, by name",
       attributed(nsys::nvtx_gpu_proj_sum)},
      {"nvtx_gpu_proj_trace", "As nsys: the span of each range's GPU work",
       attributed(nsys::nvtx_gpu_proj_trace)},
      {"nvtx_kern_sum", "As nsys: kernels by the ranges that launched them",
       attributed(nsys::nvtx_kern_sum)},
      {"cuda_gpu_kern_sum", "As nsys: kernels by name", nsys::cuda_gpu_kern_sum},
      {"cuda_gpu_mem_time_sum", "As nsys: copies and memsets by kind", nsys::cuda_gpu_mem_time_sum},
      {"cuda_api_sum", "As nsys: CUDA calls by name", nsys::cuda_api_sum},
  }};
}

const ReportRegistration nsys_reports(describe_nsys_reports);

}  // namespace
}  // namespace pushpop::cli
