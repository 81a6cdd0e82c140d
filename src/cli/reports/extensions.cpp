// The reports on what NVTX's extensions record.
#include <memory>

#include "analysis/extension_reports.hpp"
#include "cli/report.hpp"

namespace pushpop::cli {
namespace {

ReportFamily describe_extension_reports() {
  const auto query = std::make_shared<analysis::PayloadQuery>();
  const Options payload_options = {
      texts("--sum", "FIELD", query->sum,
            "payloads: sum this field, named in full or in part (default: every number)"),
      texts("--group-by", "FIELD", query->group_by,
            "payloads: one row for each value of this field")};
  return {.reports = {{"payloads", "Sums and rates of the numbers in payloads, for each name",
                       [query](const trace::Source& source) {
                         return analysis::payloads_table(source, *query);
                       },
                       payload_options},
                      {"counters", "Samples, minimum, mean, maximum and last value of each counter",
                       analysis::counters_table},
                      {"locks", "Time waited, time held and failed attempts for each lock",
                       analysis::locks_table},
                      {"memory", "The peak of each heap, and the bytes never released",
                       analysis::memory_table},
                      {"unreleased", "Each memory region that was never released",
                       analysis::unreleased_table}}};
}

const ReportRegistration extension_reports(describe_extension_reports);

}  // namespace
}  // namespace pushpop::cli
