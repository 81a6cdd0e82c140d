// Builds a Table from rows in memory, with each column's name and value in one place.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "analysis/table.hpp"

namespace pushpop::analysis {

/// The value, or an empty cell where it does not apply.
template <typename Value>
Cell cell_if(bool applies, const Value& value) {
  return applies ? Cell(value) : Cell();
}

template <typename Row>
class TableOf {
 public:
  using Getter = std::function<Cell(const Row&)>;

  explicit TableOf(std::vector<Row> rows)
      : rows_(std::make_shared<const std::vector<Row>>(std::move(rows))) {}

  const std::vector<Row>& rows() const { return *rows_; }

  void add(Column column, Getter get) {
    columns_.push_back(std::move(column));
    getters_.push_back(std::move(get));
  }

  /// The heading if some row has something to say under it, so that people see no idle column.
  template <typename Predicate>
  const char* heading_if_any(const char* heading, Predicate says_something) const {
    return std::any_of(rows_->begin(), rows_->end(), says_something) ? heading : "";
  }

  Table finish(trace::Anomalies anomalies) && {
    return {std::move(columns_), [rows = std::move(rows_), getters = std::move(getters_),
                                  anomalies = std::move(anomalies)](const RowSink& sink) {
              std::vector<Cell> cells(getters.size());
              for (const Row& row : *rows) {
                std::transform(getters.begin(), getters.end(), cells.begin(),
                               [&](const Getter& get) { return get(row); });
                sink(cells);
              }
              return anomalies;
            }};
  }

 private:
  std::shared_ptr<const std::vector<Row>> rows_;
  std::vector<Column> columns_;
  std::vector<Getter> getters_;
};

}  // namespace pushpop::analysis
