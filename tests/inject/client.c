// An ordinary NVTX client, with no tool in it.
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCounters.h>
#include <stdio.h>

int main(void) {
  const int outer = nvtxRangePushA("outer");
  const int inner = nvtxRangePushA("inner");
  nvtxMarkA("mark");
  nvtxRangePop();
  nvtxRangePop();
  printf("depths %d %d %d\n", outer, inner, nvtxRangePop());
  printf("enabled %d\n", nvtxDomainIsEnabled(NULL));
  nvtxCounterSampleInt64(NULL, 1, 42);
  return 0;
}
