#include "export/dump.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "export/event_text.hpp"
#include "export/json_object.hpp"
#include "export/text.hpp"

namespace pushpop::exports {
namespace {

/// The members that say where an event happened. A tid of 0 stands for no thread.
std::string origin_members(const trace::Process& process, std::int32_t tid,
                           std::string_view thread_name) {
  std::string members;
  JsonObject object(members);
  object.integer("pid", process.pid).integer("tid", tid);
  if (!thread_name.empty()) object.text("thread_name", thread_name);
  if (!process.host.empty()) object.text("host", process.host);
  if (process.rank) object.integer("rank", *process.rank);
  return members;
}

std::string origin_members(const trace::Thread& thread) {
  return origin_members(*thread.process, thread.tid, thread.name);
}

/// Opens a line, and ends it when it goes out of scope.
class DumpLine : public JsonObject {
 public:
  DumpLine(std::string& out, std::string_view type) : JsonObject(out) {
    open().key("type").append(1, '"').append(type) += '"';
  }
  DumpLine(const DumpLine&) = delete;
  ~DumpLine() { out() += "}\n"; }
};

/// One worker's lines. Aligned so that two workers never write to one cache line.
class alignas(64) BatchDump {
 public:
  const std::string& lines() const { return lines_; }

  void format(const trace::Batch& batch) {
    batch_ = &batch;
    lines_.clear();
    origin_ = origin_members(*batch.thread);
    labels_.resize(batch.labels.size());
    for (std::string& members : labels_) members.clear();

    for (const trace::Range& range : batch.ranges) add(range);
    for (const trace::AsyncRange& range : batch.async_ranges) add(range);
    for (const trace::Mark& mark : batch.marks) add(mark);
    for (const trace::CounterSample& sample : batch.counter_samples) add(sample);
    for (const trace::MemoryEvent& event : batch.memory_events) add(event);
  }

 private:
  void add(const trace::Range& range) {
    DumpLine line(lines_, "range");
    line.splice(label_members(range.label)).splice(origin_).splice(R"("style":"push_pop")");
    line.integer("depth", range.depth);
    add_extent(line, range);
  }

  void add(const trace::AsyncRange& range) {
    const std::string_view phase = lock_phase(range.kind);
    DumpLine line(lines_, phase.empty() ? "range" : "lock");
    line.splice(label_members(range.label));
    if (range.thread == batch_->thread) {
      line.splice(origin_);
    } else {
      line.splice(origin_members(*range.thread));
    }
    if (phase.empty()) {
      line.splice(R"("style":"start_end")");
      line.flag("deferred", range.kind == trace::AsyncKind::deferred);
    } else {
      line.text("phase", phase);
    }
    if (range.end_thread != nullptr) line.integer("end_tid", range.end_thread->tid);
    add_extent(line, range);
  }

  void add(const trace::Mark& mark) {
    DumpLine line(lines_, "mark");
    line.splice(label_members(mark.label)).splice(origin_).integer("start_ns", mark.time_ns);
    add_payload(line, mark.payload);
  }

  void add(const trace::CounterSample& sample) {
    DumpLine line(lines_, "counter");
    line.text("name", sample.counter->name).text("domain", sample.counter->domain);
    line.splice(origin_).integer("start_ns", sample.time_ns).value("value", sample.value);
    if (!sample.counter->unit.empty()) line.text("unit", sample.counter->unit);
    if (!sample.counter->scope.empty()) line.text("scope", sample.counter->scope);
  }

  void add(const trace::MemoryEvent& event) {
    DumpLine line(lines_, "memory");
    line.text("name", event.name).text("domain", event.heap != nullptr ? event.heap->domain : "");
    line.splice(origin_).integer("start_ns", event.time_ns).text("action", event.action);
    line.text("address", fmt::format("{:#x}", event.address)).integer("size_bytes", event.size);
    if (event.heap != nullptr) {
      line.text("heap", event.heap->name).integer("bytes_in_use", event.bytes_in_use);
    }
    if (std::holds_alternative<trace::Object>(event.details.data))
      line.value("details", event.details);
  }

  void add_extent(JsonObject& line, const trace::Range& range) const {
    line.integer("start_ns", range.start_ns).integer("end_ns", range.end_ns);
    line.flag("unfinished", range.unfinished).flag("clipped", range.clipped);
    add_payload(line, range.payload);
  }

  void add_payload(JsonObject& line, std::uint32_t payload) const {
    if (payload != trace::no_payload) line.value("payload", batch_->payloads[payload]);
  }

  const std::string& label_members(std::uint32_t index) {
    std::string& members = labels_[index];
    if (members.empty()) {
      const trace::Label& label = batch_->labels[index];
      JsonObject object(members);
      object.text("name", label.name).text("domain", label.domain);
      if (has_category(label)) object.value("category", category_value(label));
      if (label.color) object.text("color", color_text(*label.color));
    }
    return members;
  }

  const trace::Batch* batch_ = nullptr;
  std::string lines_;
  std::string origin_;
  std::vector<std::string> labels_;
};

/// Such a thread's name would otherwise be nowhere.
void dump_silent_thread(const trace::Thread& thread, std::FILE* file) {
  std::string text;
  DumpLine(text, "thread")
      .text("name", thread.name)
      .text("domain", "")
      .splice(origin_members(thread))
      .integer("start_ns", thread.process->start_ns);
  write_text(file, text);
}

void dump_object_names(const trace::Source& source, std::FILE* file) {
  for (const trace::ObjectName& object : source.object_names()) {
    std::string text;
    DumpLine(text, "name")
        .text("name", object.name)
        .text("domain", object.domain)
        .splice(origin_members(*object.process, 0, ""))
        .integer("start_ns", object.time_ns)
        .text("kind", object.kind)
        .text("handle", fmt::format("{:#x}", object.handle));
    write_text(file, text);
  }
}

/// The calls come first, since work takes its thread from the call that launched it.
void dump_gpu(const trace::Source& source, const trace::Process& process, std::FILE* file) {
  std::map<std::int32_t, std::string> origins;
  for (const trace::Thread& thread : source.threads()) {
    if (thread.process == &process) origins.emplace(thread.tid, origin_members(thread));
  }
  const auto origin = [&](std::int32_t tid) -> const std::string& {
    std::string& members = origins[tid];
    if (members.empty()) members = origin_members(process, tid, "");
    return members;
  };

  using Launcher = std::pair<std::uint32_t, std::int32_t>;  // A correlation id and its thread.
  std::vector<Launcher> launchers;
  source.scan_gpu(process, [&](const trace::GpuBatch& batch) {
    std::string lines;
    for (const trace::CudaCall& call : batch.calls) {
      launchers.emplace_back(call.correlation, call.tid);
      DumpLine line(lines, "cuda_call");
      line.text("name", cuda_call_name(call)).text("domain", "").splice(origin(call.tid));
      line.integer("start_ns", call.start_ns).integer("end_ns", call.end_ns);
      line.integer("correlation", call.correlation);
    }
    write_text(file, lines);
  });
  std::sort(launchers.begin(), launchers.end());

  source.scan_gpu(process, [&](const trace::GpuBatch& batch) {
    std::string lines;
    for (const trace::GpuWork& work : batch.work) {
      const auto launcher =
          std::lower_bound(launchers.begin(), launchers.end(), Launcher(work.correlation, 0));
      const bool known = launcher != launchers.end() && launcher->first == work.correlation;
      DumpLine line(lines, "gpu");
      line.text("name", gpu_work_name(work)).text("domain", "");
      line.splice(origin(known ? launcher->second : 0));
      line.integer("start_ns", work.start_ns).integer("end_ns", work.end_ns);
      for (const trace::Field& field : gpu_work_fields(work)) line.value(field.name, field.value);
    }
    write_text(file, lines);
  });
}

}  // namespace

trace::Anomalies write_dump(const trace::Source& source, bool list_silent_threads,
                            std::FILE* file) {
  trace::Scan scan{.order = trace::Order::forward};
  std::vector<BatchDump> dumps(scan.workers);
  scan.take = [&](unsigned worker, const trace::Batch& batch) { dumps[worker].format(batch); };
  std::vector<bool> has_lines(source.threads().size());
  scan.commit = [&](unsigned worker, const trace::Batch& batch) {
    if (!dumps[worker].lines().empty()) has_lines[batch.thread->index] = true;
    for (const trace::AsyncRange& range : batch.async_ranges) has_lines[range.thread->index] = true;
    write_text(file, dumps[worker].lines());
  };
  trace::Anomalies anomalies = source.scan(scan);

  for (const trace::Thread& thread : source.threads()) {
    if (list_silent_threads && !thread.name.empty() && !has_lines[thread.index])
      dump_silent_thread(thread, file);
  }
  dump_object_names(source, file);
  if (source.has_gpu_records()) {
    for (const trace::Process& process : source.processes()) dump_gpu(source, process, file);
  }
  return anomalies;
}

}  // namespace pushpop::exports
