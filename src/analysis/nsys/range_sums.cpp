// nvtx_sum, nvtx_pushpop_sum and nvtx_startend_sum.
#include "analysis/nsys/columns.hpp"
#include "analysis/nsys/groups.hpp"
#include "analysis/nsys/reports.hpp"

namespace pushpop::analysis::nsys {
namespace {

struct alignas(64) RangeSumWorker {
  void take(const trace::Batch& batch, std::optional<Style> only) {
    const std::span<const NameId> names = labels.resolve(batch);
    if (only != Style::start_end) {
      by_label.assign(names.size(), nullptr);
      Durations** const known = by_label.data();
      for (const trace::Range& range : batch.ranges) {
        if (!range.whole()) [[unlikely]]
          continue;
        Durations*& durations = known[range.label];
        if (durations == nullptr) [[unlikely]]
          durations = &groups.at(names[range.label], Style::push_pop);
        durations->add(duration_of(range));
      }
    }
    if (only == Style::push_pop) return;
    for (const trace::AsyncRange& range : batch.async_ranges) {
      if (!is_start_end(range) || !range.whole()) continue;
      groups.at(names[range.label], Style::start_end).add(duration_of(range));
    }
  }

  LabelResolver labels;
  Groups<Durations> groups;
  std::vector<Durations*> by_label;
};

}  // namespace

Table nvtx_sum(const trace::Source& source, std::optional<Style> only) {
  NameTable names(exact_names);
  trace::Scan scan{.payloads = false};
  std::vector<RangeSumWorker> workers(scan.workers, {LabelResolver(names)});
  scan.take = [&](unsigned worker, const trace::Batch& batch) {
    workers[worker].take(batch, only);
  };
  trace::Anomalies anomalies = source.scan(scan);

  std::vector<ShareRow> rows;
  for (auto& [tag, style, durations] : merge_groups<Durations>(workers, names)) {
    rows.push_back({durations->statistics(), std::move(tag), style});
  }
  return share_table(std::move(rows), {"Instances", "Range", !only}, std::move(anomalies));
}

}  // namespace pushpop::analysis::nsys
