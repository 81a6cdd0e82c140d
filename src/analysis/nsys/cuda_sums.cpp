// cuda_gpu_kern_sum, cuda_gpu_mem_time_sum and cuda_api_sum.
#include <fmt/core.h>

#include <map>

#include "analysis/nsys/columns.hpp"
#include "analysis/nsys/groups.hpp"
#include "analysis/nsys/reports.hpp"
#include "trace/nsys/schema.hpp"

namespace pushpop::analysis::nsys {
namespace {

/// For names that live as long as the source, and so can mostly be told by their address.
class DurationsByName {
 public:
  template <typename Record>
  void add(std::string_view name, const Record& record) {
    Durations*& known = by_address_.at(name.empty() ? 0 : std::uintptr_t(name.data()));
    if (known == nullptr) {
      const auto [entry, is_new] = by_name_.try_emplace(name);
      if (is_new) first_seen_.push_back(name);
      known = &entry->second;
    }
    known->add(std::max<trace::Nanos>(record.end_ns - record.start_ns, 0));
  }

  /// In the order that the names were first seen.
  std::vector<ShareRow> rows() {
    std::vector<ShareRow> rows;
    rows.reserve(first_seen_.size());
    for (const std::string_view name : first_seen_) {
      rows.push_back({by_name_[name].statistics(), std::string(name)});
    }
    return rows;
  }

  std::vector<ShareRow> rows_by_name() {
    std::sort(first_seen_.begin(), first_seen_.end());
    return rows();
  }

 private:
  Groups<Durations*> by_address_;
  std::map<std::string_view, Durations> by_name_;
  std::vector<std::string_view> first_seen_;
};

/// Returns the anomalies, which only a scan of the other events gives.
trace::Anomalies scan_all_gpu(const trace::Source& source,
                              const std::function<void(const trace::GpuBatch&)>& take) {
  for (const trace::Process& process : source.processes()) source.scan_gpu(process, take);
  return source.scan({.payloads = false, .take = [](unsigned, const trace::Batch&) {}});
}

/// nsys drops a version of four digits, as in "_v7000", and so keeps "_v10000".
void drop_api_version(std::string& name) {
  constexpr std::size_t suffix_size = 6;
  if (name.size() >= suffix_size && name.compare(name.size() - suffix_size, 2, "_v") == 0) {
    name.resize(name.size() - suffix_size);
  }
}

}  // namespace

Table cuda_gpu_kern_sum(const trace::Source& source) {
  DurationsByName kernels;
  trace::Anomalies anomalies = scan_all_gpu(source, [&](const trace::GpuBatch& batch) {
    for (const trace::GpuWork& work : batch.work) {
      if (work.kind == trace::GpuKind::kernel) kernels.add(work.name, work);
    }
  });
  return share_table(kernels.rows_by_name(), {"Instances", "Name"}, std::move(anomalies));
}

Table cuda_gpu_mem_time_sum(const trace::Source& source) {
  std::vector<std::string> copy_names;
  copy_names.reserve(trace::nsys::copy_kinds.size());
  for (const trace::nsys::CopyKind& kind : trace::nsys::copy_kinds) {
    copy_names.push_back(fmt::format("[CUDA memcpy {}]", kind.label));
  }
  DurationsByName operations;
  trace::Anomalies anomalies = scan_all_gpu(source, [&](const trace::GpuBatch& batch) {
    for (const trace::GpuWork& work : batch.work) {
      if (work.kind == trace::GpuKind::memset) {
        operations.add("[CUDA memset]", work);
      } else if (work.kind == trace::GpuKind::memcpy) {
        operations.add(copy_names[work.copy_kind < copy_names.size() ? work.copy_kind : 0], work);
      }
    }
  });
  return share_table(operations.rows_by_name(), {"Count", "Operation"}, std::move(anomalies));
}

Table cuda_api_sum(const trace::Source& source) {
  DurationsByName calls;
  trace::Anomalies anomalies = scan_all_gpu(source, [&](const trace::GpuBatch& batch) {
    for (const trace::CudaCall& call : batch.calls) calls.add(call.name, call);
  });
  std::vector<ShareRow> rows = calls.rows();
  for (ShareRow& row : rows) drop_api_version(row.name);
  return share_table(std::move(rows), {"Num Calls", "Name"}, std::move(anomalies));
}

}  // namespace pushpop::analysis::nsys
