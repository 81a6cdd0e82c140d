// random_ranges SEED: a random, correct use of the core NVTX calls on several threads.
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr std::array names = {
    "step", "load", "a,b", "x:y", "größe", " padded ", "aten::to, seq = 1", "aten::to, seq = 2",
    ""};
std::array<nvtxDomainHandle_t, 3> domains;
std::mutex started_mutex;
std::vector<nvtxRangeId_t> started;

nvtxEventAttributes_t random_attributes(std::mt19937& random, nvtxDomainHandle_t domain) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  const char* const name = names[random() % names.size()];
  if (random() % 2 == 0) {
    attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
    attributes.message.ascii = name;
  } else {
    attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    attributes.message.registered = nvtxDomainRegisterStringA(domain, name);
  }
  attributes.category = random() % 3;
  if (random() % 4 == 0) {
    attributes.colorType = NVTX_COLOR_ARGB;
    attributes.color = random();
    attributes.payloadType = NVTX_PAYLOAD_TYPE_INT64;
    attributes.payload.llValue = std::int32_t(random());
  }
  return attributes;
}

void end_any_range(std::mt19937& random) {
  const std::lock_guard lock(started_mutex);
  if (started.empty()) return;
  std::swap(started[random() % started.size()], started.back());
  nvtxRangeEnd(started.back());
  started.pop_back();
}

void annotate(unsigned seed) {
  std::mt19937 random(seed);
  nvtxNameOsThreadA(gettid(), ("thread " + std::to_string(seed)).c_str());
  std::array<int, domains.size()> depths{};
  for (int step = 0; step < 600; ++step) {
    // Domains are pushed and popped independently, so their ranges cross.
    const std::size_t domain = random() % domains.size();
    const nvtxEventAttributes_t attributes = random_attributes(random, domains[domain]);
    const unsigned action = random() % 16;
    if (action < 6) {
      nvtxDomainRangePushEx(domains[domain], &attributes);
      ++depths[domain];
    } else if (action < 13 && depths[domain] > 0) {
      nvtxDomainRangePop(domains[domain]);
      --depths[domain];
    } else if (action == 13) {
      const std::lock_guard lock(started_mutex);
      started.push_back(nvtxDomainRangeStartEx(domains[domain], &attributes));
    } else if (action == 14) {
      end_any_range(random);
    } else {
      nvtxDomainMarkEx(domains[domain], &attributes);
    }
  }
  for (std::size_t domain = 0; domain < domains.size(); ++domain) {
    while (depths[domain]-- > 0) nvtxDomainRangePop(domains[domain]);
  }
}

}  // namespace

int main(int, char** arguments) {
  std::mt19937 random(std::stoul(arguments[1]));
  domains = {nullptr, nvtxDomainCreateA("io"), nvtxDomainCreateA("net:rx")};
  nvtxDomainNameCategoryA(domains[1], 1, "disk");
  {
    std::vector<std::jthread> threads;
    for (unsigned count = 1 + random() % 4; count > 0; --count)
      threads.emplace_back(annotate, random());
  }
  while (!started.empty()) end_any_range(random);
}
