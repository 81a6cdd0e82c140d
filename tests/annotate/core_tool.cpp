// A tool with no extensions that prints what is registered and marked. With REFUSE_STRINGS set, it
// answers as a tool that does not register strings would.
#define NVTX_NO_IMPL
#include <cstdio>
#include <cstdlib>
#include <pushpop/inject.hpp>

namespace {
namespace inject = pushpop::inject;

nvtxStringHandle_t on_register(nvtxDomainHandle_t, const char* text) {
  std::printf("register %s\n", text);
  if (std::getenv("REFUSE_STRINGS") != nullptr) return inject::untracked_string;
  // Only literals are registered, and they outlive the run.
  return reinterpret_cast<nvtxStringHandle_t>(const_cast<char*>(text));
}

void on_mark(nvtxDomainHandle_t, const nvtxEventAttributes_t* event) {
  const bool registered = event->messageType == NVTX_MESSAGE_TYPE_REGISTERED;
  std::printf("%s %s", registered ? "handle" : "text", event->message.ascii);
  if (event->payloadType == NVTX_PAYLOAD_TYPE_INT64) {
    std::printf(" = %lld", static_cast<long long>(event->payload.llValue));
  } else if (event->payloadType != NVTX_PAYLOAD_UNKNOWN) {
    std::printf(" = type %d", event->payloadType);
  }
  std::puts("");
}

int on_push(nvtxDomainHandle_t, const nvtxEventAttributes_t*) { return inject::untracked_depth; }

constexpr auto handlers =
    inject::table(inject::on<NVTX_CBID_CORE2_DomainRegisterStringA>(on_register),
                  inject::on<NVTX_CBID_CORE2_DomainMarkEx>(on_mark),
                  inject::on<NVTX_CBID_CORE2_DomainRangePushEx>(on_push));
}  // namespace

PUSHPOP_INJECT(handlers);
