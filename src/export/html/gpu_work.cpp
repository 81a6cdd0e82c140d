#include "export/html/gpu_work.hpp"

#include <algorithm>
#include <map>

#include "export/event_text.hpp"

namespace pushpop::exports {

std::vector<GpuWorkRow> sum_gpu_work(const trace::Source& source) {
  if (!source.has_gpu_records()) return {};
  std::vector<GpuWorkRow> rows;
  std::map<std::string, std::size_t> places;
  for (const trace::Process& process : source.processes()) {
    source.scan_gpu(process, [&](const trace::GpuBatch& batch) {
      for (const trace::GpuWork& work : batch.work) {
        const auto [place, added] = places.try_emplace(gpu_work_name(work), rows.size());
        GpuWorkRow& row = added ? rows.emplace_back(GpuWorkRow{place->first}) : rows[place->second];
        const auto duration_ns = double(drawn_end_ns(work) - work.start_ns);
        ++row.count;
        row.total_ns += duration_ns;
        row.max_ns = std::max(row.max_ns, duration_ns);
      }
    });
  }
  std::stable_sort(rows.begin(), rows.end(), [](const GpuWorkRow& a, const GpuWorkRow& b) {
    return a.total_ns > b.total_ns;
  });
  return rows;
}

}  // namespace pushpop::exports
