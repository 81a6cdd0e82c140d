#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "analysis/report_tables.hpp"
#include "cli/diff_sides.hpp"
#include "cli/input.hpp"
#include "cli/output.hpp"
#include "export/text.hpp"
#include "trace/error.hpp"

namespace pushpop::cli {
namespace {

struct DiffArguments : DiffInputs {
  TableOutput output;
  std::vector<analysis::Metric> metrics;
  double fail_above = NAN;
};

std::string describe_regressions(const analysis::Diff& diff, const DiffArguments& arguments) {
  std::string lines;
  for (const analysis::DiffRow& row : diff.rows) {
    if (row.verdict != analysis::Verdict::regressed) continue;
    lines += fmt::format(
        "regressed: {}: {} time is up {:.1f}%; the limit is {}%, and the noise {:.1f}%\n",
        exports::terminal_safe(analysis::row_title(row.domain, row.name, row.style)),
        metric_name(row.metric), row.change_percent(row.metric).value_or(0), arguments.fail_above,
        row.noise_percent(row.metric).value_or(0));
  }
  return lines;
}

int run_diff(const DiffArguments& arguments) {
  analysis::DiffOptions options;
  if (!arguments.metrics.empty()) options.metrics = arguments.metrics;
  if (arguments.fail_above < 0) throw trace::Error("--fail-above: give a percentage from 0 up");
  if (!std::isnan(arguments.fail_above)) options.fail_above_percent = arguments.fail_above;

  const auto [before, after] = read_diff_sides(arguments);
  analysis::Diff diff = analysis::diff_summaries(before.summary, after.summary, options);
  // It then holds the work of the ranges that the filters were meant to leave out.
  if (arguments.selection.filters_names())
    std::erase_if(diff.rows, analysis::is_no_range<analysis::DiffRow>);
  const std::string regressions = describe_regressions(diff, arguments);
  const bool compared_any = std::ranges::any_of(diff.rows, &analysis::DiffRow::is_judged);

  arguments.output.print(analysis::diff_table(std::move(diff)));
  std::fflush(stdout);
  if (options.fail_above_percent && !compared_any) {
    throw trace::Error(
        "no range was measured on both sides, so --fail-above has nothing to judge; "
        "check that both runs were recorded, and the filters");
  }
  std::fputs(regressions.c_str(), stderr);
  return regressions.empty() ? 0 : 1;
}

Option metric_option(std::vector<analysis::Metric>& metrics) {
  using analysis::Metric;
  return {.names = "--metric",
          .help = "What verdicts go by; the default is median and gpu",
          .value_name = "NAME",
          .take =
              [&metrics](const std::string& name) {
                for (const Metric metric : {Metric::median, Metric::total, Metric::gpu}) {
                  if (metric_name(metric) == name) metrics.push_back(metric);
                }
              },
          .choices = {"median", "total", "gpu"},
          .repeatable = true};
}

Command describe_diff() {
  const auto arguments = std::make_shared<DiffArguments>();
  Command command{.name = "diff",
                  .summary = "Show what changed between two recordings",
                  .examples =
                      "  pushpop diff before after\n"
                      "  pushpop stats main-run --format json > baseline.json\n"
                      "  pushpop diff baseline.json run --fail-above 5 --include 'step*'\n",
                  .run = [arguments] { return run_diff(*arguments); }};
  command.options = {
      required(text("OLD", "", arguments->old_path,
                    "A recording, an Nsight Systems .sqlite, or a saved 'stats --format json'")),
      required(text("NEW", "", arguments->new_path, "Any of the same")),
      number("--fail-above", "PERCENT", arguments->fail_above,
             "Exit with 1 if a range is slower by more than this and than its noise"),
      metric_option(arguments->metrics)};
  arguments->output.add_options(command.options);
  add_selection_options(command.options, arguments->selection);
  add_name_options(command.options, arguments->names);
  add_attribution_options(command.options);
  return command;
}

const CommandRegistration diff_command(describe_diff);

}  // namespace
}  // namespace pushpop::cli
