// Prints how many allocations and locks 100,000 distinct values take once their attributes exist.
// The tool is linked in and does nothing, so that only regions.hpp is counted.
#include <pthread.h>

#include <cstdio>
#include <pushpop/inject.hpp>
#include <pushpop/regions.hpp>
#include <string>
#include <string_view>

namespace {
long allocations = 0;
long locks = 0;
long pushes = 0;

constexpr auto handlers =
    pushpop::inject::table(pushpop::inject::on<NVTX_CBID_CORE2_DomainRangePushEx>(
        [](nvtxDomainHandle_t, const nvtxEventAttributes_t*) { return ++pushes, 0; }));
}  // namespace

PUSHPOP_INJECT_STATIC(handlers);

extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* malloc(std::size_t size) noexcept { return ++allocations, __libc_malloc(size); }
extern "C" int pthread_mutex_lock(pthread_mutex_t*) noexcept { return ++locks, 0; }
extern "C" int pthread_mutex_unlock(pthread_mutex_t*) noexcept { return 0; }

int main() {
  namespace regions = pushpop::regions;
  const std::string long_text(100'000, 'x');
  const long at_start = allocations;
  const regions::Attribute nested("nested", regions::Nesting::nested);
  const regions::Attribute own("own");
  const long first_use = allocations - at_start;

  allocations = locks = 0;
  for (int i = 0; i < 100'000; ++i) {
    char text[32];
    const int size = std::snprintf(text, sizeof text, "value %d!", i);
    regions::begin(nested, i % 2 == 0 ? std::string_view(text, size - 1) : text);
    regions::begin(regions::Attribute("own"), i);
    regions::end(nested);
    regions::end(own);
  }
  regions::begin(own, std::string_view(long_text));
  regions::end(own);
  std::printf("{\"first_use\": %ld, \"allocations\": %ld, \"locks\": %ld, \"pushes\": %ld}\n",
              first_use, allocations, locks, pushes);
}
