#include <sched.h>

#include <algorithm>

#include "trace/error.hpp"
#include "trace/source.hpp"

namespace pushpop::trace {

unsigned default_workers() {
  // Each worker holds a batch and its output, so more of them would cost memory for little gain.
  constexpr int most = 64;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return most;
  return std::clamp(CPU_COUNT(&allowed), 1, most);
}

}  // namespace pushpop::trace
