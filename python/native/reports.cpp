#include "reports.hpp"

#include <fmt/core.h>

#include <mutex>
#include <sstream>

#include "cli/input.hpp"
#include "cli/output.hpp"
#include "cli/report.hpp"
#include "trace/error.hpp"

namespace pushpop::python {
namespace {

using analysis::Cell;
using Cells = std::vector<Cell>;

constexpr std::size_t rows_in_a_report_batch = 1 << 14;

void apply_settings(const Settings& settings, const cli::Options& options, std::string_view owner) {
  for (const Setting& setting : settings) {
    const auto option = std::find_if(options.begin(), options.end(), [&](const cli::Option& each) {
      return each.names.ends_with(setting.option);
    });
    if (option == options.end()) {
      throw trace::Error(fmt::format("{} has no option '{}'", owner, setting.keyword));
    }
    try {
      if (setting.is_flag != option->value_name.empty()) {
        throw trace::Error(setting.is_flag ? "it takes a value" : "it takes True or False");
      }
      if (setting.values.size() > 1 && !option->repeatable) throw trace::Error("give one value");
      for (const std::string& value : setting.values) option->take(value);
    } catch (const trace::Error& error) {
      throw trace::Error(fmt::format("{}: {}", setting.keyword, error.what()));
    }
  }
}

analysis::Table make_report(const trace::Source& source, const std::string& name,
                            const Settings& settings) {
  // The command keeps these options in one variable, as it runs one report in its life.
  static std::mutex attribution_mutex;
  const std::lock_guard lock(attribution_mutex);
  cli::attribution_options() = {};

  cli::Options options;
  std::optional<cli::Report> chosen;
  for (const cli::ReportFamily& family : cli::registered_reports()) {
    options.insert(options.end(), family.options.begin(), family.options.end());
    for (const cli::Report& report : family.reports) {
      if (report.name == name) chosen = report;
    }
  }
  if (!chosen) throw trace::Error(fmt::format("there is no report '{}'; see reports()", name));
  options.insert(options.end(), chosen->options.begin(), chosen->options.end());
  apply_settings(settings, options, fmt::format("the report '{}'", name));
  // The table may refer to the report's settings.
  analysis::Table table = chosen->make(source);
  table.produce = [report = std::move(*chosen), produce = std::move(table.produce)](
                      const analysis::RowSink& sink) { return produce(sink); };
  return table;
}

std::optional<__int128> integer_in(const Cell& cell) {
  if (const auto* number = std::get_if<std::int64_t>(&cell)) return *number;
  if (const auto* number = std::get_if<std::uint64_t>(&cell)) return *number;
  if (const auto* total = std::get_if<analysis::Total>(&cell)) return __int128(total->value);
  return std::nullopt;
}

std::optional<double> real_in(const Cell& cell) {
  if (const auto* number = std::get_if<double>(&cell)) return *number;
  return integer_in(cell);
}

std::optional<std::string> text_in(const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  if (const auto number = integer_in(cell)) return fmt::format("{}", *number);
  if (const auto number = real_in(cell)) return fmt::format("{}", *number);
  return std::nullopt;
}

/// Of the narrowest type that holds every cell.
Array report_column(const analysis::Column& column, const Cells& cells) {
  const auto any = [&](auto test) { return std::any_of(cells.begin(), cells.end(), test); };
  const auto of = [&](auto get) {
    return make_column(column.key, cells.size(), [&](std::size_t row) { return get(cells[row]); });
  };
  if (any([](const Cell& cell) { return std::holds_alternative<std::string>(cell); })) {
    return of(text_in);
  }
  if (any([](const Cell& cell) { return std::holds_alternative<double>(cell); }))
    return of(real_in);
  if (any([](const Cell& cell) { return integer_in(cell) > INT64_MAX; })) return of(integer_in);
  if (column.unit != analysis::Unit::none || any(integer_in)) {
    return of([](const Cell& cell) { return std::optional<std::int64_t>(integer_in(cell)); });
  }
  return {"n", column.key, cells.size(), cells.size(), {}};
}

}  // namespace

trace::Selection parse_filters(const Settings& filters) {
  trace::Selection selection;
  cli::Options options;
  cli::add_selection_options(options, selection);
  const auto take_shift = [&alignment = selection.alignment](const std::string& value) {
    std::istringstream words(value);
    std::uint64_t boot = 0;
    words >> boot;
    words >> alignment.shifts[boot] >> alignment.scatter_ns;
  };
  options.push_back(
      {.names = "--found-shifts", .value_name = "SHIFT", .take = take_shift, .repeatable = true});
  apply_settings(filters, options, "the reader");
  if (selection.from_ns > selection.to_ns) {
    throw trace::Error("start is later than end; both count from the recording's start");
  }
  return selection;
}

std::vector<std::string> found_shifts(const trace::Alignment& alignment) {
  std::vector<std::string> values;
  for (const auto& [boot, shift] : alignment.shifts) {
    values.push_back(fmt::format("{} {} {}", boot, shift, alignment.scatter_ns));
  }
  return values;
}

std::map<std::string, std::string> report_summaries() {
  std::map<std::string, std::string> summaries;
  for (const cli::ReportFamily& family : cli::registered_reports()) {
    for (const cli::Report& report : family.reports) summaries[report.name] = report.summary;
  }
  return summaries;
}

trace::Anomalies read_report(const trace::Source& source, const std::string& name,
                             const Settings& options, const BatchSink& sink) {
  const analysis::Table table = make_report(source, name, options);
  std::vector<Cells> columns(table.columns.size());
  const auto flush = [&] {
    Array batch{.length = columns[0].size()};
    for (std::size_t index = 0; index < columns.size(); ++index) {
      const analysis::Column& column = table.columns[index];
      if (!column.key.empty()) batch.children.push_back(report_column(column, columns[index]));
      columns[index].clear();
    }
    sink(std::move(batch));
  };
  trace::Anomalies anomalies = table.produce([&](std::span<const Cell> cells) {
    if (columns[0].size() == rows_in_a_report_batch) flush();
    for (std::size_t index = 0; index < cells.size(); ++index) {
      columns[index].push_back(cells[index]);
    }
  });
  flush();
  return anomalies;
}

}  // namespace pushpop::python
