// Built several times, so that one library can end what another began.
#ifdef AS_WITH_OLD_NVTX
#include <nvtx3/nvToolsExt.h>
#undef NVTX_STATIC_CAST  // By its absence the headers know an NVTX that has no extensions.
#endif

#include <pushpop/regions.hpp>

namespace regions = pushpop::regions;

extern "C" __attribute__((visibility("default"))) int plugin_begin() {
  return static_cast<int>(regions::begin(regions::Attribute("shared"), "across"));
}

extern "C" __attribute__((visibility("default"))) int plugin_end() {
  return static_cast<int>(regions::end(regions::Attribute("shared")));
}

extern "C" __attribute__((visibility("default"))) int nested_begin() {
  return static_cast<int>(regions::begin(regions::Attribute("n", regions::Nesting::nested), "in"));
}

extern "C" __attribute__((visibility("default"))) int nested_end() {
  return static_cast<int>(regions::end(regions::Attribute("n", regions::Nesting::nested)));
}
