// pushpop's own reports on ranges.
#include <memory>

#include "analysis/rank_spread.hpp"
#include "analysis/report_tables.hpp"
#include "cli/output.hpp"
#include "cli/quantities.hpp"
#include "cli/report.hpp"

namespace pushpop::cli {
namespace {

struct RangeReportSettings {
  analysis::NameOptions names;
  bool per_thread = false;
  std::size_t slowest = analysis::OutlierOptions().slowest;
};

using SharedSettings = std::shared_ptr<RangeReportSettings>;

Report summary_report(const SharedSettings& settings) {
  return {"summary", "Count, total and self time, and the spread of durations, for each name",
          [settings](const trace::Source& source) {
            return analysis::summary_table(
                analysis::summarize(source, {settings->names, attribution_options()}));
          }};
}

Report tree_report(const SharedSettings& settings) {
  return {"tree",
          "The call tree of push/pop ranges",
          [settings](const trace::Source& source) {
            const analysis::CallTreeOptions options{settings->names, settings->per_thread,
                                                    attribution_options()};
            return analysis::call_tree_table(analysis::build_call_tree(source, options),
                                             options.per_thread);
          },
          {flag("--per-thread", settings->per_thread, "tree: one tree for each thread")}};
}

Report outliers_report(const SharedSettings& settings) {
  const Option slowest{
      "--slowest", "outliers: how many instances of each range (default 3)", "N",
      [settings](const std::string& value) { settings->slowest = parse_integer(value, 1, 1000); }};
  return {"outliers",
          "The slowest instances of each range, and which child took the extra time",
          [settings](const trace::Source& source) {
            return analysis::outliers_table(
                analysis::find_outliers(source, {settings->names, settings->slowest}));
          },
          {slowest}};
}

Report ranks_report(const SharedSettings& settings) {
  return {"ranks", "Each range's spread over the ranks of a job, and the straggler",
          [settings](const trace::Source& source) {
            return analysis::ranks_table(source, {settings->names, attribution_options()});
          }};
}

ReportFamily describe_range_reports() {
  const auto settings = std::make_shared<RangeReportSettings>();
  ReportFamily family{{summary_report(settings), tree_report(settings), outliers_report(settings),
                       ranks_report(settings)}};
  add_name_options(family.options, settings->names);
  add_attribution_options(family.options);
  return family;
}

const ReportRegistration range_reports(describe_range_reports);

}  // namespace
}  // namespace pushpop::cli
