// The options that reports share, and printing a table in the chosen form.
#pragma once

#include <string>

#include "analysis/gpu/attribution.hpp"
#include "analysis/names.hpp"
#include "analysis/table.hpp"
#include "cli/command.hpp"

namespace pushpop::cli {

/// Adds --keep-suffixes and --max-names.
void add_name_options(Options& options, analysis::NameOptions& names);

/// Adds --gpu-all-threads, which sets `attribution_options()`.
void add_attribution_options(Options& options);
/// One for the whole run, because reports in several files obey it.
analysis::AttributionOptions& attribution_options();

struct TableOutput {
  std::string format = "table";

  /// Adds --format. This object must outlive the options.
  void add_options(Options& options);
  /// Prints the rows on standard output. Anomalies go to standard error, or into the JSON.
  void print(const analysis::Table& table) const;
};

}  // namespace pushpop::cli
