// pushpop's own reports on ranges.
#include <memory>

#include "analysis/report_tables.hpp"
#include "cli/output.hpp"
#include "cli/report.hpp"

namespace pushpop::cli {
namespace {

struct RangeReportSettings {
  analysis::NameOptions names;
  bool per_thread = false;
};

ReportFamily describe_range_reports() {
  const auto settings = std::make_shared<RangeReportSettings>();
  ReportFamily family;
  add_name_options(family.options, settings->names);
  family.options.push_back(
      flag("--per-thread", settings->per_thread, "tree: one tree for each thread"));
  family.reports = {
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
