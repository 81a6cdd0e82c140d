#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "analysis/extension_reports.hpp"
#include "analysis/names.hpp"
#include "analysis/process_columns.hpp"
#include "trace/anomaly_kinds.hpp"

namespace pushpop::analysis {
namespace {

namespace actions = trace::memory_actions;

/// Events arrive in no order, so each fact is kept with the sequence number that it came with.
struct HeapRow {
  const trace::Heap* heap = nullptr;
  std::uint64_t allocations = 0;
  std::uint64_t peak_bytes = 0;
  trace::Nanos peak_ns = std::numeric_limits<trace::Nanos>::max();
  std::uint64_t last_sequence = 0;
  std::uint64_t last_bytes = 0;
  std::uint64_t last_regions = 0;

  void add(const trace::MemoryEvent& event) {
    heap = event.heap;
    allocations += event.action == actions::region_register ? 1 : 0;
    if (std::tie(event.bytes_in_use, peak_ns) > std::tie(peak_bytes, event.time_ns)) {
      peak_bytes = event.bytes_in_use;
      peak_ns = event.time_ns;
    }
    if (event.sequence >= last_sequence) {
      last_sequence = event.sequence;
      last_bytes = event.bytes_in_use;
      last_regions = event.regions_in_use;
    }
  }
};

struct RegionRow {
  const trace::Heap* heap = nullptr;
  std::string name;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  trace::Nanos start_ns = 0;
  std::uint64_t name_sequence = 0;
  std::uint64_t size_sequence = 0;
  bool registered = false;
  bool released = false;

  void add(const trace::MemoryEvent& event) {
    heap = event.heap;
    address = event.address;
    released |= event.action == actions::region_unregister;
    if (event.action == actions::region_register) {
      registered = true;
      start_ns = event.time_ns;
    }
    if (event.action == actions::region_name && event.sequence >= name_sequence) {
      name_sequence = event.sequence;
      name = event.name;
    }
    if (event.sequence >= size_sequence) {
      size_sequence = event.sequence;
      size = event.size;
    }
  }
};

struct HeapRegions {
  std::uint64_t emptied_at = 0;  ///< The last sequence number at which it had no region.
  std::map<std::uint64_t, RegionRow> regions;

  /// Forgets each region once it is known to be gone, so that memory follows the live ones.
  void add(const trace::MemoryEvent& event) {
    if (event.regions_in_use == 0) {
      emptied_at = std::max(emptied_at, event.sequence);
      regions.erase(regions.begin(), regions.lower_bound(emptied_at));
    } else if (event.region > emptied_at) {
      RegionRow& region = regions[event.region];
      region.add(event);
      if (region.registered && region.released) regions.erase(event.region);
    }
  }
};

template <typename State>
trace::Anomalies scan_heaps(const trace::Source& source,
                            std::unordered_map<const trace::Heap*, State>& heaps) {
  trace::Anomalies anomalies =
      source.scan({.payloads = false,
                   .take = [](unsigned, const trace::Batch&) {},
                   .commit =
                       [&](unsigned, const trace::Batch& batch) {
                         for (const trace::MemoryEvent& event : batch.memory_events) {
                           if (event.heap != nullptr) heaps[event.heap].add(event);
                         }
                       }});
  for (const trace::Process& process : source.processes()) {
    if (process.lacks_memory_calls) {
      add_anomaly(anomalies, {&trace::kinds::memory_seen_in_part, 1, &process});
    }
  }
  return anomalies;
}

auto heap_order(const trace::Heap& heap) {
  return std::tie(heap.process->index, heap.domain, heap.name, heap.address);
}

}  // namespace

Table memory_table(const trace::Source& source) {
  std::unordered_map<const trace::Heap*, HeapRow> heaps;
  trace::Anomalies anomalies = scan_heaps(source, heaps);
  using Row = HeapRow;
  std::vector<Row> rows;
  rows.reserve(heaps.size());
  for (const auto& [heap, row] : heaps) rows.push_back(row);
  std::sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) {
    return std::tuple(b.peak_bytes, heap_order(*a.heap)) <
           std::tuple(a.peak_bytes, heap_order(*b.heap));
  });

  TableOf<Row> table(std::move(rows));
  table.add({"name"}, [](const Row& row) { return row.heap->name; });
  table.add({"domain"}, [](const Row& row) { return row.heap->domain; });
  add_process_columns(table, [](const Row& row) { return row.heap->process; });
  table.add({"address"}, [](const Row& row) { return fmt::format("{:#x}", row.heap->address); });
  table.add({"size_bytes", "Size", Unit::bytes},
            [](const Row& row) { return cell_if(row.heap->size > 0, row.heap->size); });
  table.add({"allocations", "Allocations", Unit::count},
            [](const Row& row) { return row.allocations; });
  table.add({"peak_bytes", "Peak", Unit::bytes}, [](const Row& row) { return row.peak_bytes; });
  table.add({"peak_at_ns", "Peak at", Unit::nanoseconds},
            [](const Row& row) { return row.peak_ns; });
  table.add({"unreleased_bytes", "Unreleased", Unit::bytes},
            [](const Row& row) { return row.last_bytes; });
  table.add({"unreleased_regions", "Regions", Unit::count},
            [](const Row& row) { return row.last_regions; });
  table.add({"", "Heap"},
            [](const Row& row) { return qualified_name(row.heap->domain, row.heap->name); });
  return std::move(table).finish(std::move(anomalies));
}

Table unreleased_table(const trace::Source& source) {
  std::unordered_map<const trace::Heap*, HeapRegions> heaps;
  trace::Anomalies anomalies = scan_heaps(source, heaps);
  using Row = RegionRow;
  std::vector<Row> rows;
  for (auto& [heap, state] : heaps) {
    for (auto& [sequence, region] : state.regions) {
      if (region.registered) rows.push_back(std::move(region));
    }
  }
  std::sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) {
    return std::tie(b.size, a.start_ns, a.address) < std::tie(a.size, b.start_ns, b.address);
  });

  TableOf<Row> table(std::move(rows));
  add_process_columns(table, [](const Row& row) { return row.heap->process; });
  table.add({"size_bytes", "Size", Unit::bytes}, [](const Row& row) { return row.size; });
  table.add({"start_ns", "Registered at", Unit::nanoseconds},
            [](const Row& row) { return row.start_ns; });
  table.add({"address", "Address"},
            [](const Row& row) { return fmt::format("{:#x}", row.address); });
  table.add({"heap", "Heap"}, [](const Row& row) { return row.heap->name; });
  table.add({"domain"}, [](const Row& row) { return row.heap->domain; });
  table.add({"name", "Name"}, [](const Row& row) { return row.name; });
  return std::move(table).finish(std::move(anomalies));
}

}  // namespace pushpop::analysis
