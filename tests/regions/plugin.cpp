// Built twice, so that one library can end what the other began.
#include <pushpop/regions.hpp>

namespace regions = pushpop::regions;

extern "C" __attribute__((visibility("default"))) int plugin_begin() {
  return static_cast<int>(regions::begin(regions::Attribute("shared"), "across"));
}

extern "C" __attribute__((visibility("default"))) int plugin_end() {
  return static_cast<int>(regions::end(regions::Attribute("shared")));
}
