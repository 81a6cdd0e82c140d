#include "export/timeline/gpu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "export/event_text.hpp"

namespace pushpop::exports {
namespace {

/// By start, and of those that start together the longest first: parents before children.
template <typename Span>
std::vector<const Span*> in_drawing_order(const std::vector<Span>& spans) {
  std::vector<const Span*> ordered;
  ordered.reserve(spans.size());
  for (const Span& span : spans) ordered.push_back(&span);
  std::stable_sort(ordered.begin(), ordered.end(), [](const Span* a, const Span* b) {
    return std::tie(a->start_ns, b->end_ns) < std::tie(b->start_ns, a->end_ns);
  });
  return ordered;
}

/// One process's calls and work, in three passes: a call must know how many arrows it starts.
class LaunchDrawing {
 public:
  LaunchDrawing(const trace::Source& source, const trace::Process& process, GpuLanes& lanes,
                std::uint64_t& next_arrow)
      : source_(source), process_(process), lanes_(lanes), next_arrow_(next_arrow) {}

  void draw() {
    for (const trace::ObjectName& object : source_.object_names()) {
      if (object.process == &process_ && object.kind == "cuda_device") {
        device_names_[object.handle] = object.name;
      }
    }
    source_.scan_gpu(process_, [&](const trace::GpuBatch& batch) {
      for (const trace::StreamName& named : batch.stream_names)
        stream_names_[named.stream] = named.name;
      for (const trace::GpuWork& work : batch.work) ++arrows_[work.correlation].count;
    });
    source_.scan_gpu(process_, [&](const trace::GpuBatch& batch) {
      for (const trace::CudaCall* call : in_drawing_order(batch.calls)) draw(*call);
    });
    source_.scan_gpu(process_, [&](const trace::GpuBatch& batch) {
      for (const trace::GpuWork* work : in_drawing_order(batch.work)) draw(*work);
    });
  }

 private:
  using Names = std::map<std::uint64_t, std::string>;
  struct Arrows {
    std::uint64_t next = 0;  ///< 0 until a call has started them.
    std::uint32_t count = 0;
  };

  void draw(const trace::CudaCall& call) {
    GpuSlice slice{.start_ns = call.start_ns,
                   .end_ns = call.end_ns,
                   .name = std::string(cuda_call_name(call)),
                   .arguments = {{"correlation", {std::uint64_t(call.correlation)}}}};
    const auto arrows = arrows_.find(call.correlation);
    if (arrows != arrows_.end() && arrows->second.next == 0) {
      slice.first_arrow_out = arrows->second.next = next_arrow_;
      slice.arrows_out = arrows->second.count;
      next_arrow_ += slice.arrows_out;
    }
    lanes_.add({&process_, call.tid, "CUDA calls", true}, slice);
  }

  void draw(const trace::GpuWork& work) {
    Arrows& arrows = arrows_[work.correlation];
    const std::string track = fmt::format("GPU {} stream {}", with_name(work.device, device_names_),
                                          with_name(work.stream, stream_names_));
    lanes_.add({&process_, 0, track, false}, {.start_ns = work.start_ns,
                                              .end_ns = work.end_ns,
                                              .name = gpu_work_name(work),
                                              .arguments = gpu_work_fields(work),
                                              .arrow_in = arrows.next != 0 ? arrows.next++ : 0});
  }

  static std::string with_name(std::uint32_t id, const Names& names) {
    const auto named = names.find(id);
    return named == names.end() ? std::to_string(id) : fmt::format("{} ({})", id, named->second);
  }

  const trace::Source& source_;
  const trace::Process& process_;
  GpuLanes& lanes_;
  std::uint64_t& next_arrow_;
  Names device_names_, stream_names_;
  std::unordered_map<std::uint32_t, Arrows> arrows_;  ///< By correlation id.
};

GpuSlice projected_slice(std::string_view name, std::string_view domain,
                         const analysis::GpuTime& time) {
  return {.start_ns = time.start_ns,
          .end_ns = time.end_ns,
          .name = std::string(name),
          .domain = std::string(domain),
          .arguments = {{"operations", {time.operations}},
                        {"busy_ns", {time.busy_ns}},
                        {"idle_ns", {time.idle_ns()}}}};
}

GpuTrack projected_track(const trace::Process& process, std::int32_t tid, std::string_view kind) {
  return {&process, 0, fmt::format("GPU {} of thread {}", kind, tid), true};
}

void draw_projected_ranges(const trace::Source& source, const analysis::Attribution& attribution,
                           GpuLanes& lanes) {
  struct Projected {
    std::vector<GpuSlice> push_pop, start_end;
  };
  trace::Scan scan{.order = trace::Order::forward, .payloads = false};
  std::vector<Projected> parts(scan.workers);
  scan.take = [&](unsigned worker, const trace::Batch& batch) {
    analysis::Attribution::Cursor cursor(attribution, *batch.thread);
    const auto project = [&](const auto& ranges, std::vector<GpuSlice>& slices) {
      slices.clear();
      for (const auto& range : ranges) {
        const analysis::GpuTime time = cursor.time_of(range);
        if (!time) continue;
        const trace::Label& label = batch.labels[range.label];
        GpuSlice& slice = slices.emplace_back(projected_slice(label.name, label.domain, time));
        slice.unfinished = range.unfinished;
        slice.clipped = range.clipped;
      }
    };
    project(batch.ranges, parts[worker].push_pop);
    project(batch.async_ranges, parts[worker].start_end);
  };
  scan.commit = [&](unsigned worker, const trace::Batch& batch) {
    const auto draw = [&](const std::vector<GpuSlice>& slices, std::string_view kind) {
      const GpuTrack track = projected_track(*batch.thread->process, batch.thread->tid, kind);
      for (const GpuSlice* slice : in_drawing_order(slices)) lanes.add(track, *slice);
    };
    draw(parts[worker].push_pop, "ranges");
    draw(parts[worker].start_end, "start/end ranges");
  };
  source.scan(scan);

  const analysis::NameOptions as_recorded{.keep_suffixes = true};
  attribution.for_each_replayed_range(as_recorded, [&](const analysis::ReplayedRange& replayed) {
    const analysis::Name& range = *replayed.path.back();
    lanes.add(projected_track(*replayed.process, replayed.launch.tid, "ranges in graphs"),
              projected_slice(range.name, range.domain, replayed.time));
  });
}

}  // namespace

void draw_gpu(const trace::Source& source, const analysis::AttributionOptions& options,
              GpuSink& sink) {
  if (!source.has_gpu_records()) return;
  GpuLanes lanes(sink);
  draw_projected_ranges(source, analysis::Attribution(source, options), lanes);
  std::uint64_t next_arrow = 1;
  for (const trace::Process& process : source.processes()) {
    LaunchDrawing(source, process, lanes, next_arrow).draw();
  }
  lanes.finish();
}

}  // namespace pushpop::exports
