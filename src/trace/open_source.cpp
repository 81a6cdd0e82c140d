#include <sched.h>

#include <algorithm>

#include "trace/error.hpp"
#include "trace/nsys/nsys_source.hpp"
#include "trace/recording/recording_source.hpp"
#include "trace/source.hpp"

namespace pushpop::trace {

unsigned default_workers() {
  // Each worker holds a batch and its output, so more of them would cost memory for little gain.
  constexpr int most = 64;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return most;
  return std::clamp(CPU_COUNT(&allowed), 1, most);
}

std::unique_ptr<Source> open_source(const std::filesystem::path& path, const OpenOptions& options) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) return open_recording(path, options);
  std::unique_ptr<Source> source = open_nsys_database(path, options);
  if (!options.selection.alignment.name.empty()) {
    throw Error("the times in a .sqlite file are fixed. Give --align to `pushpop export` instead");
  }
  return source;
}

}  // namespace pushpop::trace
