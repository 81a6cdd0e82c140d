// This process's files, and the state that says how much of them is valid.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "format/live.hpp"
#include "recorder/file.hpp"
#include "recorder/lock.hpp"

namespace pushpop::recorder {

/// Changed only under the Lock. Never destroyed: NVTX calls arrive after every destructor.
struct Process {
  std::uint32_t generation;  ///< Changes in a forked child.
  format::FileHeader header;
  File events_file, definitions_file, live_file;
  format::LiveHeader* live;  ///< Private memory if the files could not be made.
  format::State state;
};

extern Process process;

/// Called by the first Lock in each process.
void start_process(const Lock&);

/// Lets readers see the changes to process.state, all or none of them.
void publish_state(const Lock&);

/// Prints "pushpop: ", the parts and a newline on standard error.
void say(const Lock&, std::initializer_list<std::string_view> parts);
/// Says so, unless this process or one that it was forked from already has.
void say_cannot_write(const Lock&, int error);

/// Needs no Lock, but the process must have started.
void tally(format::Tally what, std::int64_t count = 1);

}  // namespace pushpop::recorder
