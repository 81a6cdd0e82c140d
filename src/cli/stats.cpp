#include <fmt/core.h>

#include <map>
#include <memory>

#include "cli/input.hpp"
#include "cli/output.hpp"
#include "cli/report.hpp"
#include "trace/error.hpp"

namespace pushpop::cli {
namespace {

struct StatsArguments {
  Input input;
  TableOutput output;
  std::string report;
  std::map<std::string, Report> reports;

  /// Options are taken in the order of their declaration, so -r has been seen.
  void choose_report(const std::string& name) {
    if (!report.empty() && report != name) {
      throw trace::Error(fmt::format("it is for -r {}, not -r {}", name, report));
    }
    report = name;
  }
};

std::string list_reports(const std::map<std::string, Report>& reports) {
  std::string list = "Reports:";
  for (const auto& [name, report] : reports) {
    list += fmt::format("\n  {:<23}{}", name, report.summary);
  }
  return list;
}

int run_stats(const StatsArguments& arguments) {
  const auto report =
      arguments.reports.find(arguments.report.empty() ? "summary" : arguments.report);
  if (report == arguments.reports.end()) {
    throw trace::Error(fmt::format("there is no report '{}'. {}", arguments.report,
                                   list_reports(arguments.reports)));
  }
  const auto source = arguments.input.open();
  const analysis::Table table = report->second.make(*source);
  bool has_rows = false;
  arguments.output.print({table.columns, [&](const analysis::RowSink& sink) {
                            return table.produce([&](std::span<const analysis::Cell> cells) {
                              has_rows = true;
                              sink(cells);
                            });
                          }});
  if (!has_rows && arguments.output.format == "table") {
    std::fflush(stdout);
    fmt::print(stderr,
               "pushpop: no rows: nothing that this report covers was recorded{}, or the filters "
               "leave none of it\n",
               source->has_gpu_records() ? "" : " (GPU work needs 'record --gpu')");
  }
  return 0;
}

Command describe_stats() {
  const auto arguments = std::make_shared<StatsArguments>();
  Command command{.name = "stats", .summary = "Summarise a recording", .run = [arguments] {
                    return run_stats(*arguments);
                  }};
  command.options = {
      text("-r,--report", "REPORT", arguments->report, "One of those below (default summary)")};
  arguments->output.add_options(command.options);
  arguments->input.add_options(command.options);
  for (const ReportFamily& family : registered_reports()) {
    for (const Report& report : family.reports) {
      arguments->reports.emplace(report.name, report);
      for (Option option : report.options) {
        option.take = [arguments, name = report.name,
                       take = option.take](const std::string& value) {
          arguments->choose_report(name);
          take(value);
        };
        command.options.push_back(std::move(option));
      }
    }
    command.options.insert(command.options.end(), family.options.begin(), family.options.end());
  }
  command.examples =
      "  pushpop stats run\n"
      "  pushpop stats run -r tree --from 10s --exclude 'aten::*'\n"
      "  pushpop stats capture.sqlite -r nvtx_sum --format csv\n\n" +
      list_reports(arguments->reports);
  return command;
}

const CommandRegistration stats_command(describe_stats);

}  // namespace
}  // namespace pushpop::cli
