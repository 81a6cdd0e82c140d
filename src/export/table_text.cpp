#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "export/table.hpp"
#include "export/text.hpp"

namespace pushpop::exports {
namespace {

using analysis::Cell;
using analysis::Column;
using analysis::Unit;

struct CellForPeople {
  const Column& column;

  std::string operator()(std::monostate) const { return "-"; }
  std::string operator()(const std::string& text) const { return terminal_safe(text); }
  std::string operator()(analysis::Total total) const { return (*this)(double(total.value)); }
  std::string operator()(auto number) const {
    const auto value = double(number);
    switch (column.unit) {
      case Unit::nanoseconds:
        return format_duration(value);
      case Unit::bytes:
        return format_bytes(value);
      case Unit::bytes_per_second:
        return format_bandwidth(value);
      case Unit::percent:
        return fmt::format("{:.1f}%", value);
      case Unit::count:
        return format_count(std::uint64_t(number));
      case Unit::none:
        break;
    }
    if constexpr (std::is_integral_v<decltype(number)>) {
      return fmt::format("{}", number);
    } else {
      if (column.decimals >= 0) return fmt::format("{:.{}f}", value, column.decimals);
      // A mean of a million stands between a minimum and a maximum that have no exponent.
      const bool large = std::abs(value) >= 1e5 && std::abs(value) < 1e15;
      return large ? fmt::format("{:.0f}", value) : fmt::format("{:.6g}", value);
    }
  }
};

/// Holds back the first rows to size the columns, then lets them widen as needed.
class AlignedRows {
 public:
  AlignedRows(const std::vector<Column>& columns, std::FILE* file) : file_(file) {
    std::vector<std::string>& headings = held_.emplace_back();
    for (std::size_t index = 0; index < columns.size(); ++index) {
      if (columns[index].heading.empty()) continue;
      headings.push_back(terminal_safe(columns[index].heading));
      shown_.push_back({&columns[index], index, headings.back().size()});
    }
  }

  void add(std::span<const Cell> cells) {
    std::vector<std::string>& row = held_.emplace_back();
    for (Shown& shown : shown_) {
      const Cell& cell = cells[shown.index];
      row.push_back(std::visit(CellForPeople{*shown.column}, cell));
      if (shown.column->unit == Unit::none && std::holds_alternative<std::string>(cell)) {
        shown.is_text = true;
      }
      shown.width = std::max(shown.width, std::min(row.back().size(), widest_padded));
    }
    if (held_.size() >= rows_held) flush();
  }

  void flush() {
    for (const std::vector<std::string>& row : held_) {
      std::string line;
      for (std::size_t place = 0; place < row.size(); ++place) {
        const Shown& shown = shown_[place];
        line += shown.is_text ? fmt::format("{:<{}}  ", row[place], shown.width)
                              : fmt::format("{:>{}}  ", row[place], shown.width);
      }
      line.erase(line.find_last_not_of(' ') + 1);
      write_text(file_, line + '\n');
    }
    held_.clear();
  }

 private:
  static constexpr std::size_t rows_held = 4096;
  static constexpr std::size_t widest_padded = 60;

  struct Shown {
    const Column* column;
    std::size_t index;
    std::size_t width;
    bool is_text = false;
  };

  std::FILE* file_;
  std::vector<Shown> shown_;
  std::vector<std::vector<std::string>> held_;
};

}  // namespace

trace::Anomalies write_text_table(const analysis::Table& table, std::FILE* file) {
  AlignedRows rows(table.columns, file);
  trace::Anomalies anomalies = table.produce([&](std::span<const Cell> cells) { rows.add(cells); });
  rows.flush();
  return anomalies;
}

}  // namespace pushpop::exports
