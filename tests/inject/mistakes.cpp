// Each MISTAKE must fail to compile. With none, the file compiles.
#include <pushpop/inject.hpp>

namespace inject = pushpop::inject;

void mark(const char*);

constexpr auto marks = inject::on<NVTX_CBID_CORE_MarkA>(mark);

auto make([[maybe_unused]] int state) { return inject::table(marks MISTAKE); }

PUSHPOP_INJECT(TOOL);
