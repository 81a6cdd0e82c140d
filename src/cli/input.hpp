// The REC argument and the filters that every reading command takes.
#pragma once

#include <memory>
#include <string>

#include "cli/command.hpp"
#include "trace/source.hpp"

namespace pushpop::cli {

struct Input {
  std::string path;
  trace::Selection selection;

  /// Adds REC and the filters. This object must outlive the options.
  void add_options(Options& options);
  /// REC alone, for a command that takes no filters.
  Option path_option();
  /// Opens it. Long scans show progress if standard error is a terminal.
  std::unique_ptr<trace::Source> open() const;
};

/// Adds --include, --exclude, their domain forms, --from, --to, --pid, --host, --ranks, --align.
void add_selection_options(Options& options, trace::Selection& selection);

}  // namespace pushpop::cli
