// A framework's own annotation API, forwarded to NVTX with pushpop/regions.hpp.
//
//   pushpop record -o run -- build/programs/example_regions
#include <chrono>
#include <cstdio>
#include <pushpop/regions.hpp>
#include <string_view>
#include <thread>

namespace framework {
namespace regions = pushpop::regions;

regions::Attribute attribute(std::string_view key) {
  return regions::Attribute(
      key, key == "function" ? regions::Nesting::nested : regions::Nesting::own_domain);
}

template <typename Value>
void begin(std::string_view key, const Value& value) {
  regions::begin(attribute(key), value);
}

void end(std::string_view key) {
  const regions::Status status = regions::end(attribute(key));
  if (status != regions::Status::ok) std::fprintf(stderr, "%s\n", regions::describe(status));
}

}  // namespace framework

int main() {
  framework::begin("phase", "warm-up");
  framework::begin("function", "solve");
  for (int iteration = 0; iteration < 4; ++iteration) {
    if (iteration == 2) framework::end("phase");  // inside "solve", which began after it
    framework::begin("iteration", iteration);
    framework::begin("function", "smooth");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    framework::end("function");
    framework::end("iteration");
  }
  framework::end("function");
}
