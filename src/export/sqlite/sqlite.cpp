#include "export/sqlite/sqlite.hpp"

#include <algorithm>

#include "export/sqlite/gpu_rows.hpp"
#include "export/sqlite/nvtx_rows.hpp"
#include "export/sqlite/tables.hpp"

namespace pushpop::exports {
namespace sqlite {
namespace {

using trace::nsys::Database;

void write_enumerations(const Database& database, bool with_gpu) {
  using trace::nsys::EventType;
  Inserter types(database, {"ENUM_NSYS_EVENT_TYPE", tables::enum_columns}, "id, name, label");
  for (const auto& [id, name] : {std::pair{EventType::category_name, "NvtxCategory"},
                                 {EventType::mark, "NvtxMark"},
                                 {EventType::lone_push, "NvtxPushRange"},
                                 {EventType::lone_start, "NvtxStartRange"},
                                 {EventType::thread_name, "NvtxThread"},
                                 {EventType::push_pop, "NvtxPushPopRange"},
                                 {EventType::start_end, "NvtxStartEndRange"},
                                 {EventType::domain_created, "NvtxDomainCreate"}}) {
    types.add_now({+id, name, name});
  }
  if (!with_gpu) return;

  Inserter classes(database, {"ENUM_NSYS_EVENT_CLASS", tables::enum_columns}, "id, name, label");
  classes.add_now({0, "TRACE_PROCESS_EVENT_CUDA_RUNTIME", "CUDA runtime"});
  classes.add_now({1, "TRACE_PROCESS_EVENT_CUDA_DRIVER", "CUDA driver"});
  Inserter memory(database, {"ENUM_CUDA_MEM_KIND", tables::enum_columns}, "id, name, label");
  memory.add_now({7, "CUDA_MEMOPR_MEMORY_KIND_UNKNOWN", "Unknown"});
  Inserter copies(database, {"ENUM_CUDA_MEMCPY_OPER", tables::enum_columns}, "id, name, label");
  for (int id = 0; const auto& [name, label] : trace::nsys::copy_kinds) {
    copies.add_now({id++, std::string_view("CUDA_MEMCPY_KIND_" + std::string(name)), label});
  }
}

void write_session(const Database& database, const trace::Source& source) {
  Inserter metadata(database, tables::metadata, "name, value");
  metadata.add_now({"EXPORT_PRODUCT_NAME", "pushpop"});
  metadata.add_now({"EXPORT_SCHEMA_VERSION", "3.24.8"});
  metadata.add_now({"EXPORT_SCHEMA_VERSION_MAJOR", "3"});
  metadata.add_now({"EXPORT_SCHEMA_VERSION_MINOR", "24"});
  metadata.add_now({"EXPORT_SCHEMA_VERSION_MICRO", "8"});

  trace::Nanos end_ns = 0;
  for (const trace::Process& process : source.processes())
    end_ns = std::max(end_ns, process.end_ns);
  Inserter(database, tables::analysis_details, "globalVid, duration, startTime, stopTime")
      .add_now({trace::nsys::GlobalId{1} << trace::nsys::vm_shift, end_ns, 0, end_ns});
}

/// Empty unless it is known to have ended.
std::optional<bool> exited_normally(const trace::Process& process) {
  if (process.fate == trace::Fate::exited) return true;
  if (process.fate == trace::Fate::vanished) return false;
  return std::nullopt;
}

void write_processes(const Database& database, const trace::Source& source,
                     const Identifiers& ids) {
  Inserter names(database, tables::processes, "globalPid, pid, name");
  Inserter details(database, tables::process_details, "globalPid, host, rank, start, end, exited");
  for (const trace::Process& process : source.processes()) {
    names.add_now({ids.of(process), process.pid, std::string_view(process.name)});
    details.add_now({ids.of(process), std::string_view(process.host), process.rank,
                     process.start_ns, process.end_ns, exited_normally(process)});
  }
}

void write_thread_names(const Database& database, const trace::Source& source, Identifiers& ids,
                        NvtxRows& events) {
  // A second row for one tid would double the rows of every join with this table.
  std::map<trace::nsys::GlobalId, const trace::Thread*> named;
  for (const trace::Thread& thread : source.threads()) {
    if (!thread.name.empty() && !thread.in_signal_handler) named[ids.of(thread)] = &thread;
  }
  Inserter names(database, tables::thread_names, "nameId, priority, globalTid");
  for (const auto& [id, thread] : named) {
    names.add_now({ids.string(thread->name), 0, id});
    events.add_thread_name(*thread);
  }
}

}  // namespace
}  // namespace sqlite

trace::Anomalies write_sqlite(const trace::Source& source, const std::filesystem::path& path) {
  const sqlite::Database database(path, sqlite::Database::Access::write);
  // The file is a draft until it is complete, so it needs no journal.
  database.execute(
      "PRAGMA page_size = 32768; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
  sqlite::Identifiers ids(database, source);
  sqlite::NvtxRows events(database, ids);
  sqlite::write_session(database, source);
  sqlite::write_enumerations(database, source.has_gpu_records());
  sqlite::write_processes(database, source, ids);
  sqlite::write_thread_names(database, source, ids, events);

  // Inserting is serial and takes nearly all the time: a second worker is enough to feed it.
  trace::Anomalies anomalies =
      source.scan({.order = trace::Order::forward,
                   .workers = std::min(trace::default_workers(), 2U),
                   .take = [](unsigned, const trace::Batch&) {},
                   .commit = [&](unsigned, const trace::Batch& batch) { events.add(batch); }});
  if (source.has_gpu_records()) sqlite::write_gpu_rows(database, source, ids);
  database.execute("COMMIT");
  return anomalies;
}

}  // namespace pushpop::exports
