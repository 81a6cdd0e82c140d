#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>

#include "analysis/extension_reports.hpp"
#include "analysis/summary.hpp"
#include "analysis/table_of.hpp"

namespace pushpop::analysis {
namespace {

/// The waits for a lock, or the holds of it.
struct LockPhase {
  std::uint64_t unfinished = 0;
  TotalNanos total_ns = 0;
  trace::Nanos max_ns = 0;

  void add(const trace::Range& range) {
    unfinished += range.unfinished ? 1 : 0;
    if (!range.whole()) return;
    total_ns += duration_of(range);
    max_ns = std::max(max_ns, duration_of(range));
  }

  void merge(const LockPhase& other) {
    unfinished += other.unfinished;
    total_ns += other.total_ns;
    max_ns = std::max(max_ns, other.max_ns);
  }

  Total total() const { return {total_ns}; }
};

struct LockTotals {
  std::uint64_t acquisitions = 0;
  std::uint64_t failed = 0;
  LockPhase waits, holds;

  void add(const trace::AsyncRange& range) {
    const bool is_hold = range.kind == trace::AsyncKind::lock_hold;
    acquisitions += is_hold ? 1 : 0;
    failed += range.kind == trace::AsyncKind::lock_failed_wait ? 1 : 0;
    (is_hold ? holds : waits).add(range);
  }

  void merge(const LockTotals& other) {
    acquisitions += other.acquisitions;
    failed += other.failed;
    waits.merge(other.waits);
    holds.merge(other.holds);
  }
};

struct LockRow : LockTotals {
  std::string domain, name;
};

}  // namespace

Table locks_table(const trace::Source& source) {
  std::map<std::pair<std::string, std::string>, LockTotals> locks;
  std::mutex mutex;
  const auto take = [&](unsigned, const trace::Batch& batch) {
    std::unordered_map<std::uint32_t, LockTotals> by_label;
    for (const trace::AsyncRange& range : batch.async_ranges) {
      if (!is_start_end(range)) by_label[range.label].add(range);
    }
    const std::lock_guard guard(mutex);
    for (const auto& [index, totals] : by_label) {
      const trace::Label& label = batch.labels[index];
      locks[{std::string(label.domain), std::string(label.name)}].merge(totals);
    }
  };
  trace::Anomalies anomalies = source.scan({.payloads = false, .take = take});
  std::vector<LockRow> rows;
  rows.reserve(locks.size());
  for (const auto& [key, totals] : locks) rows.push_back({totals, key.first, key.second});
  std::stable_sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) {
    return a.waits.total_ns > b.waits.total_ns;
  });

  using Row = LockRow;
  TableOf<Row> table(std::move(rows));
  const auto waiting = [](const Row& row) { return row.waits.unfinished; };
  const auto held = [](const Row& row) { return row.holds.unfinished; };
  table.add({"name"}, [](const Row& row) { return row.name; });
  table.add({"domain"}, [](const Row& row) { return row.domain; });
  table.add({"acquisitions", "Acquired", Unit::count},
            [](const Row& row) { return row.acquisitions; });
  table.add({"failed", "Failed", Unit::count}, [](const Row& row) { return row.failed; });
  table.add({"wait_ns", "Waited", Unit::nanoseconds},
            [](const Row& row) { return row.waits.total(); });
  table.add({"max_wait_ns", "Max wait", Unit::nanoseconds},
            [](const Row& row) { return row.waits.max_ns; });
  table.add({"hold_ns", "Held", Unit::nanoseconds},
            [](const Row& row) { return row.holds.total(); });
  table.add({"max_hold_ns", "Max hold", Unit::nanoseconds},
            [](const Row& row) { return row.holds.max_ns; });
  table.add({"still_waiting", table.heading_if_any("Still waiting", waiting), Unit::count},
            waiting);
  table.add({"still_held", table.heading_if_any("Still held", held), Unit::count}, held);
  table.add({"", "Lock"}, [](const Row& row) { return qualified_name(row.domain, row.name); });
  return std::move(table).finish(std::move(anomalies));
}

}  // namespace pushpop::analysis
