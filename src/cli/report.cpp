#include "cli/report.hpp"

namespace pushpop::cli {
namespace {

std::vector<ReportFamily (*)()>& report_descriptions() {
  static std::vector<ReportFamily (*)()> descriptions;
  return descriptions;
}

}  // namespace

ReportRegistration::ReportRegistration(ReportFamily (*describe)()) {
  report_descriptions().push_back(describe);
}

std::vector<ReportFamily> registered_reports() {
  std::vector<ReportFamily> families;
  for (const auto describe : report_descriptions()) families.push_back(describe());
  return families;
}

}  // namespace pushpop::cli
