// Times each macro and then the same annotation written with nvtx3.hpp, as well as that allows.
// Usage: bench_annotate COUNT
#include <cstdint>
#include <cstdlib>
#include <nvtx3/nvtx3.hpp>
#include <pushpop/annotate.hpp>
#include <string>

#include "bench/timing.hpp"

namespace {

struct lib {
  static constexpr const char* name = "lib";
};

/// Stands for the annotated code, which could change any memory.
void work() { asm volatile("" ::: "memory"); }

template <typename Body>
__attribute__((noinline, flatten)) void time(std::uint64_t count, Body body) {
  pushpop::bench::print(pushpop::bench::time_beside_floor(count, body));
}

}  // namespace

int main(int, char** arguments) {
  const std::uint64_t count = std::strtoull(arguments[1], nullptr, 10);
  const std::string name = arguments[0];

  time(count, [](std::uint64_t) {
    PUSHPOP_FUNC_RANGE();
    work();
  });
  time(count, [](std::uint64_t) {
    NVTX3_FUNC_RANGE();
    work();
  });

  time(count, [](std::uint64_t) {
    PUSHPOP_RANGE("read");
    work();
  });
  time(count, [](std::uint64_t) {
    const nvtx3::scoped_range range("read");
    work();
  });

  time(count, [](std::uint64_t i) {
    PUSHPOP_RANGE_IN(lib, "read", i, pushpop::color_by_index(1));
    work();
  });
  time(count, [](std::uint64_t i) {
    static const nvtx3::registered_string_in<lib> read("read");
    const nvtx3::scoped_range_in<lib> range(read, nvtx3::payload(i), nvtx3::rgb(1, 2, 3));
    work();
  });

  time(count, [&name](std::uint64_t) {
    PUSHPOP_RANGE(name);
    work();
  });
  time(count, [&name](std::uint64_t) {
    const nvtx3::scoped_range range(name);
    work();
  });

  time(count, [](std::uint64_t i) {
    PUSHPOP_MARK("miss", i);
    work();
  });
  time(count, [](std::uint64_t i) {
    nvtx3::mark("miss", nvtx3::payload(i));
    work();
  });
}
