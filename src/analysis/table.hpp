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
enum class Unit : std::uint8_t { none, nanoseconds, bytes, bytes_per_second, percent };

struct Column {
  std::string key;      ///< In CSV and JSON: "total_ns".
  std::string heading;  ///< For people: "Total". Empty leaves the column out of their table.
  Unit unit = Unit::none;
  int decimals = -1;  ///< For doubles in CSV; -1 gives the shortest text that reads back exactly.
};

using Cell = std::variant<std::monostate, std::int64_t, std::uint64_t, double, std::string>;
using RowSink = std::function<void(std::span<const Cell>)>;

struct Table {
  std::vector<Column> columns;
  /// Computes the rows and hands them over one by one, so that a report may list every event.
  std::function<trace::Anomalies(const RowSink&)> produce;
};

}  // namespace pushpop::analysis
