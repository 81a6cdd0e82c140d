// What the commands that draw a timeline share.
#pragma once

#include "cli/command.hpp"
#include "export/timeline/survey.hpp"

namespace pushpop::cli {

Option plot_marks_option(bool& target);

struct TimelineOptions {
  bool plot_marks = false;

  /// This object must outlive the options.
  void add_options(Options& options);
  /// Says on standard error if the timeline will be empty, or its times not the recording's.
  exports::Survey survey(const trace::Source& source) const;
};

}  // namespace pushpop::cli
