// What `record` says when the program has ended.
#pragma once

#include <optional>

#include "cli/recorder_options.hpp"
#include "trace/recording/claim.hpp"

namespace pushpop::cli {

/// `status` is that of waitpid. It throws nothing, as the exit status must stay the program's.
void print_outcome(const RecorderOptions& recorder, const std::optional<trace::JobMember>& member,
                   int status);

}  // namespace pushpop::cli
