// Times a Caliper region. Usage: PROGRAM mark|iteration COUNT
#include <caliper/cali.h>

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "bench/timing.hpp"

int main(int, char** arguments) {
  namespace bench = pushpop::bench;
  const std::uint64_t count = std::strtoull(arguments[2], nullptr, 10);
  // Caliper starts, and NVTX loads the tool, at the first region.
  CALI_MARK_BEGIN("warm-up");
  CALI_MARK_END("warm-up");
  if (std::string_view(arguments[1]) == "mark") {
    bench::print(bench::time_beside_floor(count, [](std::uint64_t) {
      CALI_MARK_BEGIN("region");
      CALI_MARK_END("region");
    }));
  } else {
    cali::Annotation iteration("iteration", CALI_ATTR_ASVALUE);
    bench::print(bench::time_beside_floor(count, [&](std::uint64_t index) {
      iteration.begin(static_cast<int>(index));
      iteration.end();
    }));
  }
}
