// Uses the same domains through nvtx3.hpp and annotate.hpp.
#include <nvtx3/nvtx3.hpp>
#include <pushpop/annotate.hpp>

struct lib {
  static constexpr const char* name = "lib";
};

int main() {
  const nvtx3::scoped_range_in<lib> outer("theirs");
  PUSHPOP_RANGE_IN(lib, "ours");
  PUSHPOP_RANGE_IN(nvtx3::domain::global, "global");
}
