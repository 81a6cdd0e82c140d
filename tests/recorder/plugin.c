// A copy of NVTX of its own. The names are those of libnvToolsExt, with a prefix.
#include <nvtx3/nvToolsExt.h>

nvtxDomainHandle_t own_nvtxDomainCreateA(const char* name) { return nvtxDomainCreateA(name); }

int own_nvtxDomainRangePushEx(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* attributes) {
  return nvtxDomainRangePushEx(domain, attributes);
}

int own_nvtxDomainRangePop(nvtxDomainHandle_t domain) { return nvtxDomainRangePop(domain); }
