// What `record` says when the program has ended.
#pragma once

#include <optional>

#include "cli/recorder_options.hpp"
#include "trace/recording/claim.hpp"

namespace pushpop::cli {

struct Ending {
  std::int32_t pid;
  int status;  ///< That of waitpid.
};

/// It throws nothing, as the exit status must stay the program's.
void print_outcome(const RecorderOptions& recorder, const std::optional<trace::JobMember>& member,
                   const Ending& ending);

}  // namespace pushpop::cli
