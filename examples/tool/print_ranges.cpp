// A complete NVTX tool. It prints the ranges and marks of any program, indented by depth:
//
//   NVTX_INJECTION64_PATH=$PWD/build/programs/libprint_ranges.so ./program
#include <cstdio>
#include <pushpop/inject.hpp>

namespace inject = pushpop::inject;

static thread_local int depth = 0;

static void print(const char* text) {
  std::fprintf(stderr, "%*s%s\n", 2 * depth, "", text != nullptr ? text : "");
}

static int push(const char* name) {
  print(name);
  return depth++;
}

constexpr auto handlers = inject::table(
    inject::on<NVTX_CBID_CORE_MarkA>(print), inject::on<NVTX_CBID_CORE_RangePushA>(push),
    inject::on<NVTX_CBID_CORE_RangePop>([] { return depth > 0 ? --depth : -1; }));

PUSHPOP_INJECT(handlers);
