// GPU work, and the CUDA calls that launched it.
#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <span>

#include "batch_builder.hpp"
#include "events.hpp"
#include "export/event_text.hpp"

namespace pushpop::python {
namespace {

/// Makes the record batches of one process.
class GpuConverter {
 public:
  GpuConverter(const trace::Process& process, const std::deque<trace::Thread>& threads)
      : process_(process) {
    for (const trace::Thread& thread : threads) {
      if (thread.process == &process) thread_names_.emplace(thread.tid, thread.name);
    }
  }

  /// Work takes its thread from the call that launched it, which may be in any batch.
  void find_launchers(const trace::Source& source) {
    source.scan_gpu(process_, [&](const trace::GpuBatch& batch) {
      for (const auto& call : batch.calls) launchers_.emplace_back(call.correlation, call.tid);
    });
    std::sort(launchers_.begin(), launchers_.end());
  }

  Array convert_calls(std::span<const trace::CudaCall> calls) {
    start("cuda_call", calls, exports::cuda_call_name, [](const auto& call) { return call.tid; });
    return out_.finish();
  }

  Array convert_work(std::span<const trace::GpuWork> work) {
    start("gpu", work, exports::gpu_work_name,
          [&](const trace::GpuWork& each) { return launcher_of(each); });
    static constexpr std::array<std::string_view, 4> kinds = {"kernel", "memcpy", "memset",
                                                              "graph"};
    const auto is = [&](std::size_t row, trace::GpuKind kind) { return work[row].kind == kind; };
    out_.add("kind", [&](std::size_t row) { return kinds[std::size_t(work[row].kind)]; });
    out_.add("device", [&](std::size_t row) { return std::int64_t(work[row].device); });
    out_.add("context", [&](std::size_t row) { return std::int64_t(work[row].context); });
    out_.add("stream", [&](std::size_t row) { return std::int64_t(work[row].stream); });
    out_.add("grid", [&](std::size_t row) {
      return value_if(is(row, trace::GpuKind::kernel), work[row].grid);
    });
    out_.add("block", [&](std::size_t row) {
      return value_if(is(row, trace::GpuKind::kernel), work[row].block);
    });
    out_.add("bytes", [&](std::size_t row) {
      return value_if(is(row, trace::GpuKind::memcpy) || is(row, trace::GpuKind::memset),
                      work[row].bytes);
    });
    out_.add("graph_node", [&](std::size_t row) {
      return value_if(work[row].graph_node != 0, work[row].graph_node);
    });
    return out_.finish();
  }

 private:
  using Launcher = std::pair<std::uint32_t, std::int32_t>;  ///< A correlation id and its thread.

  std::int32_t launcher_of(const trace::GpuWork& work) const {
    const auto found =
        std::lower_bound(launchers_.begin(), launchers_.end(), Launcher(work.correlation, 0));
    return found != launchers_.end() && found->first == work.correlation ? found->second : 0;
  }

  template <typename Event>
  void start(std::string_view type, std::span<const Event> events, auto name_of, auto tid_of) {
    out_.start(events.size());
    out_.add_constant("type", std::optional(type));
    out_.add("name", [&](std::size_t row) { return name_of(events[row]); });
    out_.add_constant("domain", std::optional<std::string_view>(""));
    out_.add("start_ns", [&](std::size_t row) { return events[row].start_ns; });
    out_.add("end_ns", [&](std::size_t row) { return events[row].end_ns; });
    out_.add("duration_ns",
             [&](std::size_t row) { return events[row].end_ns - events[row].start_ns; });
    out_.add_constant("pid", std::optional(process_.pid));
    out_.add("tid", [&](std::size_t row) { return tid_of(events[row]); });
    out_.add("thread_name", [&](std::size_t row) {
      const std::string_view name = thread_names_[tid_of(events[row])];
      return value_if(!name.empty(), name);
    });
    out_.add_constant("host", value_if<std::string_view>(!process_.host.empty(), process_.host));
    out_.add_constant("rank", process_.rank);
    out_.add("correlation", [&](std::size_t row) { return std::int64_t(events[row].correlation); });
  }

  const trace::Process& process_;
  std::map<std::int32_t, std::string_view> thread_names_;
  std::vector<Launcher> launchers_;
  BatchBuilder out_;
};

/// The events themselves if no name is filtered, or else copies in `room`.
template <typename Event>
std::span<const Event> kept_by_name(const std::vector<Event>& events,
                                    const trace::Selection& selection, auto name_of,
                                    std::vector<Event>& room) {
  if (!selection.filters_names()) return events;
  room.clear();
  std::ranges::copy_if(events, std::back_inserter(room),
                       [&](const Event& event) { return selection.keeps(name_of(event), ""); });
  return room;
}

trace::Anomalies read_gpu_work(const trace::Selection& selection, const trace::Source& source,
                               const BatchSink& sink) {
  for (const trace::Process& process : source.processes()) {
    GpuConverter converter(process, source.threads());
    converter.find_launchers(source);
    std::vector<trace::GpuWork> room;
    source.scan_gpu(process, [&](const trace::GpuBatch& batch) {
      const auto work = kept_by_name(batch.work, selection, exports::gpu_work_name, room);
      if (!work.empty()) sink(converter.convert_work(work));
    });
  }
  return source.scan({.payloads = false});  // Only a scan tells what was lost.
}

trace::Anomalies read_cuda_calls(const trace::Selection& selection, const trace::Source& source,
                                 const BatchSink& sink) {
  for (const trace::Process& process : source.processes()) {
    GpuConverter converter(process, source.threads());
    std::vector<trace::CudaCall> room;
    source.scan_gpu(process, [&](const trace::GpuBatch& batch) {
      const auto calls = kept_by_name(batch.calls, selection, exports::cuda_call_name, room);
      if (!calls.empty()) sink(converter.convert_calls(calls));
    });
  }
  return source.scan({.payloads = false});
}

}  // namespace

EventKind gpu_work_events(const trace::Selection& selection) {
  return {GpuConverter({}, {}).convert_work({}), std::bind_front(read_gpu_work, selection)};
}

EventKind cuda_call_events(const trace::Selection& selection) {
  return {GpuConverter({}, {}).convert_calls({}), std::bind_front(read_cuda_calls, selection)};
}

}  // namespace pushpop::python
