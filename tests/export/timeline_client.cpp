// timeline_client STEPS: every core shape, on two threads and in two program images. It is killed.
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

namespace {

nvtxEventAttributes_t named(const char* name) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name;
  return attributes;
}

void run_steps(int steps) {
  const nvtxDomainHandle_t io = nvtxDomainCreateA("io");
  const nvtxEventAttributes_t read = named("read");
  for (int step = 0; step < steps; ++step) {
    nvtxRangePushA("step");
    if (step % 100 == 0) nvtxDomainRangePushEx(io, &read);
    nvtxRangePop();
    if (step % 100 == 1) nvtxDomainRangePop(io);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 1) {
    nvtxRangePushA("hung");
    nvtxMarkA("bad \xff byte");
    std::raise(SIGKILL);
  }
  nvtxNameCategoryA(3, "compute");
  nvtxEventAttributes_t epoch = named("epoch");
  epoch.category = 3;
  epoch.colorType = NVTX_COLOR_ARGB;
  epoch.color = 0x00C0FFEE;
  epoch.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
  epoch.payload.dValue = 0.5;
  nvtxRangePushEx(&epoch);

  const nvtxRangeId_t request = nvtxRangeStartA("request");
  std::thread([&] {
    nvtxNameOsThreadA(gettid(), "worker");
    run_steps(100);
    nvtxRangeEnd(request);
  }).join();
  run_steps(std::atoi(argv[1]));
  nvtxRangePop();
  execl(argv[0], argv[0], nullptr);
  return 1;
}
