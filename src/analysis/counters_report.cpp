#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "analysis/extension_reports.hpp"
#include "analysis/names.hpp"
#include "analysis/number_summary.hpp"
#include "analysis/process_columns.hpp"

namespace pushpop::analysis {
namespace {

struct CounterRow {
  const trace::Counter* counter = nullptr;
  NumberSummary values;
  std::uint64_t unavailable = 0;
  trace::Nanos last_ns = std::numeric_limits<trace::Nanos>::min();
  Scalar last;

  void add(const trace::CounterSample& sample) {
    counter = sample.counter;
    if (!values.add(sample.value)) {
      ++unavailable;
    } else if (sample.time_ns >= last_ns) {
      last_ns = sample.time_ns;
      last = scalar_of(sample.value);
    }
  }

  void merge(const CounterRow& other) {
    counter = other.counter;
    values.merge(other.values);
    unavailable += other.unavailable;
    if (other.last_ns >= last_ns) std::tie(last_ns, last) = std::tie(other.last_ns, other.last);
  }

  auto order() const {
    return std::tie(counter->domain, counter->name, counter->process->index, counter->scope,
                    last_ns);
  }
};

using CounterRows = std::unordered_map<const trace::Counter*, CounterRow>;

}  // namespace

Table counters_table(const trace::Source& source) {
  trace::Scan scan{.payloads = false};
  std::vector<CounterRows> parts(scan.workers);
  scan.take = [&](unsigned worker, const trace::Batch& batch) {
    for (const trace::CounterSample& sample : batch.counter_samples)
      parts[worker][sample.counter].add(sample);
  };
  trace::Anomalies anomalies = source.scan(scan);
  CounterRows merged;
  for (const CounterRows& part : parts) {
    for (const auto& [counter, row] : part) merged[counter].merge(row);
  }
  std::vector<CounterRow> rows;
  rows.reserve(merged.size());
  for (const auto& [counter, row] : merged) rows.push_back(row);
  std::sort(rows.begin(), rows.end(),
            [](const auto& a, const auto& b) { return a.order() < b.order(); });

  using Row = CounterRow;
  TableOf<Row> table(std::move(rows));
  const auto has_scope = [](const Row& row) { return !row.counter->scope.empty(); };
  const auto has_unit = [](const Row& row) { return !row.counter->unit.empty(); };
  const auto unavailable = [](const Row& row) { return row.unavailable; };
  table.add({"name"}, [](const Row& row) { return row.counter->name; });
  table.add({"domain"}, [](const Row& row) { return row.counter->domain; });
  add_process_columns(table, [](const Row& row) { return row.counter->process; });
  table.add({"count", "Samples", Unit::count}, [](const Row& row) { return row.values.count(); });
  table.add({"unavailable", table.heading_if_any("Unavailable", unavailable), Unit::count},
            unavailable);
  table.add({"min", "Min"}, [](const Row& row) { return row.values.min(); });
  table.add({"mean", "Mean"}, [](const Row& row) { return row.values.mean(); });
  table.add({"max", "Max"}, [](const Row& row) { return row.values.max(); });
  table.add({"last", "Last"}, [](const Row& row) { return cell_of(row.last); });
  table.add({"unit", table.heading_if_any("Unit", has_unit)},
            [](const Row& row) { return row.counter->unit; });
  table.add({"scope", table.heading_if_any("Scope", has_scope)},
            [](const Row& row) { return row.counter->scope; });
  table.add({"", "Counter"},
            [](const Row& row) { return qualified_name(row.counter->domain, row.counter->name); });
  return std::move(table).finish(std::move(anomalies));
}

}  // namespace pushpop::analysis
