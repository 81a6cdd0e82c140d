// pushpop's own reports on ranges.
#include <memory>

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

ReportFamily describe_range_reports() {
  const auto settings = std::make_shared<RangeReportSettings>();
  ReportFamily family;
  add_name_options(family.options, settings->names);
  family.options.push_back(
      flag("--per-thread", settings->per_thread, "tree: one tree for each thread"));
  family.options.push_back({"--slowest", "outliers: how many instances of each range (default 3)",
                            "N", [settings](const std::string& value) {
                              settings->slowest = parse_integer(value, 1, 1000);
                            }});
  family.reports = {
      {"outliers", "The slowest instances of each range, and which child took the extra time",
       [settings](const trace::Source& source) {
         return analysis::outliers_table(
             analysis::find_outliers(source, {settings->names, settings->slowest}));
       }},
      {"summary", "Count, total and self time, and the spread of durations, for each name",
       [settings](const trace::Source& source) {
         return analysis::summary_table(analysis::summarize(source, {settings->names}));
       }},
      {"tree", "The call tree of push/pop ranges", [settings](const trace::Source& source) {
         return analysis::call_tree_table(
             analysis::build_call_tree(source, {settings->names, settings->per_thread}),
             settings->per_thread);
       }}};
  return family;
}

const ReportRegistration range_reports(describe_range_reports);

}  // namespace
}  // namespace pushpop::cli
