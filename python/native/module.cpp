// pushpop._native: the only file that knows Python. _native.pyi has its types.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "event_stream.hpp"
#include "export/anomalies.hpp"
#include "reports.hpp"
#include "trace/error.hpp"
#include "trace/recording/recording_source.hpp"
#include "trace/text.hpp"

namespace pushpop::python {
namespace {

namespace nb = nanobind;

using Path = std::filesystem::path;
using SettingTuples =
    std::vector<std::tuple<std::string, std::string, std::vector<std::string>, bool>>;
using AnomalyTuples = std::vector<std::tuple<std::string, std::uint64_t, std::string, std::string>>;

Settings from_tuples(const SettingTuples& tuples) {
  Settings settings;
  for (const auto& [keyword, option, values, is_flag] : tuples) {
    settings.push_back({keyword, option, values, is_flag});
  }
  return settings;
}

AnomalyTuples to_tuples(const trace::Anomalies& anomalies) {
  AnomalyTuples tuples;
  for (const trace::Anomaly& anomaly : exports::merged_by_kind(anomalies)) {
    tuples.emplace_back(anomaly.kind->name, anomaly.count,
                        exports::severity_name(anomaly.kind->severity),
                        trace::to_utf8(exports::anomaly_message(anomaly)));
  }
  return tuples;
}

/// As Arrow's PyCapsule interface asks: a struct that no consumer took is released with its
/// capsule.
template <typename Struct>
nb::capsule to_capsule(const char* name, const auto& fill) {
  auto* const exported = new Struct{};
  nb::capsule capsule(exported, name, [](void* address) noexcept {
    const std::unique_ptr<Struct> owned(static_cast<Struct*>(address));
    if (owned->release != nullptr) owned->release(owned.get());
  });
  fill(*exported);
  return capsule;
}

struct StreamHandle {
  std::shared_ptr<EventStream> stream;
};

EventKind event_kind_named(const std::string& kind, const trace::Selection& selection) {
  if (kind == "ranges") return range_events();
  if (kind == "marks") return mark_events();
  if (kind == "counters") return counter_events();
  if (kind == "gpu_work") return gpu_work_events(selection);
  if (kind == "cuda_calls") return cuda_call_events(selection);
  throw trace::Error("'" + kind + "' is not ranges, marks, counters, gpu_work or cuda_calls");
}

StreamHandle open_events(const Path& path, const std::string& kind, const SettingTuples& filters) {
  const trace::Selection selection = parse_filters(from_tuples(filters));
  return {std::make_shared<EventStream>(path, selection, event_kind_named(kind, selection))};
}

/// Lets Ctrl-C stop a scan. Python runs handlers on its own thread only.
std::function<void(double)> interruptible_progress() {
  using Clock = std::chrono::steady_clock;
  return [caller = std::this_thread::get_id(), last = Clock::now()](double) mutable {
    using namespace std::chrono_literals;
    if (std::this_thread::get_id() != caller || Clock::now() - last < 100ms) return;
    last = Clock::now();
    const nb::gil_scoped_acquire python_lock;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
}

std::unique_ptr<trace::Source> open_interruptibly(const Path& path, const SettingTuples& filters) {
  return trace::open_source(path, {parse_filters(from_tuples(filters)), interruptible_progress()});
}

std::pair<std::vector<Array>, AnomalyTuples> run_report(const Path& path, const std::string& name,
                                                        const SettingTuples& filters,
                                                        const SettingTuples& options) {
  const auto source = open_interruptibly(path, filters);
  std::vector<Array> batches;
  const trace::Anomalies anomalies =
      read_report(*source, name, from_tuples(options),
                  [&](Array batch) { batches.push_back(std::move(batch)); });
  return {std::move(batches), to_tuples(anomalies)};
}

AnomalyTuples find_anomalies(const Path& path, const SettingTuples& filters) {
  return to_tuples(open_interruptibly(path, filters)->scan({}));
}

auto list_lifetimes(const Path& path, const SettingTuples& filters) {
  const auto source = open_interruptibly(path, filters);
  std::vector<std::tuple<std::string, std::int32_t, trace::Nanos, trace::Nanos>> lifetimes;
  for (const trace::Process& process : source->processes()) {
    lifetimes.emplace_back(process.host, process.pid, process.start_ns, process.end_ns);
  }
  return lifetimes;
}

std::vector<std::string> find_shifts(const Path& path, const SettingTuples& filters) {
  if (!std::filesystem::is_directory(path)) return {};  // Opening it will say what is wrong.
  const std::string name = parse_filters(from_tuples(filters)).alignment.name;
  return found_shifts(trace::find_alignment(path, name, interruptible_progress()));
}

std::pair<trace::Nanos, trace::Nanos> selected_time(const SettingTuples& filters) {
  const trace::Selection selection = parse_filters(from_tuples(filters));
  return {selection.from_ns, selection.to_ns};
}

void define_error(nb::module_& module) {
  PyObject* const type = PyErr_NewExceptionWithDoc(
      "pushpop.Error", "A recording or an option is unusable. The message names cause and remedy.",
      nullptr, nullptr);
  module.attr("Error") = nb::handle(type);
  const auto translate = [](const std::exception_ptr& thrown, void* python_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const trace::Error& error) {
      // Messages quote paths, which may be any bytes.
      PyErr_SetString(static_cast<PyObject*>(python_type), trace::to_utf8(error.what()).c_str());
    }
  };
  nb::register_exception_translator(translate, type);
}

void define_module(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  const auto requested_schema = nb::arg("requested_schema") = nb::none();
  // A reader that is still open as Python exits is no leak.
  nb::set_leak_warnings(false);
  module.attr("version") = PUSHPOP_VERSION;
  define_error(module);

  nb::class_<StreamHandle>(module, "EventStream")
      .def(
          "__arrow_c_stream__",
          [](const StreamHandle& self, nb::handle) {
            return to_capsule<ArrowArrayStream>("arrow_array_stream", [&](ArrowArrayStream& out) {
              EventStream::export_to(self.stream, out);
            });
          },
          requested_schema)
      .def("outcome", [](const StreamHandle& self) { return to_tuples(self.stream->outcome()); });

  nb::class_<Array>(module, "ReportBatch")
      .def(
          "__arrow_c_array__",
          [](const Array& self, nb::handle) {
            return std::pair(
                to_capsule<ArrowSchema>("arrow_schema",
                                        [&](auto& out) { export_schema(self, out); }),
                to_capsule<ArrowArray>("arrow_array", [&](auto& out) { export_array(self, out); }));
          },
          requested_schema);

  module.def("open_events", open_events, without_gil);
  module.def("run_report", run_report, without_gil);
  module.def("find_anomalies", find_anomalies, without_gil);
  module.def("list_lifetimes", list_lifetimes, without_gil);
  module.def("find_shifts", find_shifts, without_gil);
  module.def("selected_time", selected_time);
  module.def("report_summaries", report_summaries);
}

}  // namespace
}  // namespace pushpop::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares the parameter.
NB_MODULE(_native, module) { pushpop::python::define_module(module); }
