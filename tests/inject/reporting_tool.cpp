// A tool that prints the result of each attachment and each call.
#include <cstdio>
#include <pushpop/inject.hpp>

namespace inject = pushpop::inject;

namespace {

constexpr auto handlers = inject::table(
    inject::on<NVTX_CBID_CORE2_Initialize>([](const void*) {}),
    inject::on<NVTX_CBID_CORE_MarkA>([](const char* text) { std::printf("marked %s\n", text); }),
    inject::on<NVTX_CBID_CORE2_DomainCreateA>([](const char* name) {
      std::printf("created %s\n", name);
      return inject::untracked_domain;
    }),
    inject::on<inject::Counter::SampleInt64>([](nvtxDomainHandle_t, uint64_t, int64_t value) {
      std::printf("sampled %d\n", static_cast<int>(value));
    }));

bool attach(const inject::Client& client) {
  constexpr uint64_t int32_type = 15;
  const inject::Result result = inject::install(client, handlers);
  std::printf("extension %d version %u installed %zu int32 %u\n",
              static_cast<int>(client.extension()), result.client_version, result.installed,
              client.type_info(int32_type).size);
  for (const inject::Skipped& skipped : result.skipped) {
    std::printf("skipped %s: %s\n", skipped.function, describe(skipped.reason));
  }
  return static_cast<bool>(result);
}

}  // namespace

#ifdef STATIC_TOOL
PUSHPOP_INJECT_STATIC(attach);
#else
PUSHPOP_INJECT(attach);
#endif

#ifdef WITH_CALLS
static const int marked_before_main = (nvtxMarkA("early"), 0);

int main() {
  nvtxMarkA("main");
  return marked_before_main;
}
#endif
