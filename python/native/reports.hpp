// The reports and filters of `pushpop stats`, taken from the command's own descriptions so that the
// two cannot drift apart.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "events.hpp"

namespace pushpop::python {

struct Setting {
  std::string keyword;  ///< As the caller wrote it, for messages.
  std::string option;   ///< "--max-names".
  std::vector<std::string> values;
  bool is_flag = false;  ///< If so, it has one empty value when it is on, and none when it is off.
};

using Settings = std::vector<Setting>;

/// All of these throw trace::Error.
trace::Selection parse_filters(const Settings& filters);

/// The values of the filter `--found-shifts`, which spares a reader the search for them.
std::vector<std::string> found_shifts(const trace::Alignment& alignment);

/// Each report's summary, by name.
std::map<std::string, std::string> report_summaries();

/// Gives at least one batch. Reports declare no types, so each batch has those that its cells need.
trace::Anomalies read_report(const trace::Source& source, const std::string& name,
                             const Settings& options, const BatchSink& sink);

}  // namespace pushpop::python
