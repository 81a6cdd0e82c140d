// The handlers of pushes and pops. They take the common cases themselves (a known label, no blob,
// room in the block), and pass the rest to push_pop.hpp.
#pragma once

#include <nvtx3/nvToolsExt.h>

namespace pushpop::recorder {

int on_push_narrow(const char* text);
int on_push_wide(const wchar_t* text);
int on_push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* attributes);
int on_pop(nvtxDomainHandle_t domain);
int on_pop_default();

}  // namespace pushpop::recorder
