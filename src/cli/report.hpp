// The reports that `stats -r` offers.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/table.hpp"
#include "cli/command.hpp"
#include "trace/source.hpp"

namespace pushpop::cli {

struct Report {
  std::string name;
  std::string summary;
  /// The source outlives the table.
  std::function<analysis::Table(const trace::Source&)> make;
  /// Those that only this report takes. Giving one chooses the report.
  Options options;
};

/// Reports that share options, which `stats` adds to its own.
struct ReportFamily {
  std::vector<Report> reports;
  Options options;
};

/// A file in reports/ defines one of these at namespace scope.
struct ReportRegistration {
  explicit ReportRegistration(ReportFamily (*describe)());
};

std::vector<ReportFamily> registered_reports();

}  // namespace pushpop::cli
