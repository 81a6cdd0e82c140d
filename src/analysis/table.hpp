// What a report gives: rows of typed cells, for export/ to print as a table, CSV or JSON.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "trace/anomaly.hpp"

namespace pushpop::analysis {

/// Tells the table for people how to show a number. CSV and JSON give it as it is.
enum class Unit : std::uint8_t { none, nanoseconds, bytes, bytes_per_second, percent, count };

struct Column {
  std::string key;      ///< In CSV and JSON: "total_ns". Empty leaves the column out of them.
  std::string heading;  ///< For people: "Total". Empty leaves the column out of their table.
  Unit unit = Unit::none;
  int decimals = -1;  ///< For doubles in CSV; -1 gives the shortest text that reads back exactly.
  bool dashes_indent = false;  ///< Leading dashes show depth, as in nsys's NameTree.
};

/// A sum of durations. 64 bits will not do: 262,144 ranges that are open for a day pass them.
using TotalNanos = __uint128_t;

/// A TotalNanos in a cell. It is wrapped so that no other integer converts to it.
struct Total {
  TotalNanos value = 0;
  bool operator==(const Total&) const = default;
};

using Cell = std::variant<std::monostate, std::int64_t, std::uint64_t, double, std::string, Total>;
using RowSink = std::function<void(std::span<const Cell>)>;

struct Table {
  std::vector<Column> columns;
  /// Computes the rows and hands them over one by one, so that a report may list every event.
  std::function<trace::Anomalies(const RowSink&)> produce;
};

}  // namespace pushpop::analysis
