// The workload as Tracy zones. A static source location stands for a registered name.
#include <cstring>
#include <tracy/Tracy.hpp>

#include "bench/workload/workload.hpp"

using namespace pushpop::bench;

int main(int argc, char** argv) {
  static std::array<tracy::SourceLocationData, name_count> locations;
  for (std::size_t index = 0; index < name_count; ++index) {
    locations[index] = {names[index].data(), "main", "tracy.cpp", 1, 0};
  }
  while (!TracyIsConnected) std::this_thread::sleep_for(std::chrono::milliseconds(1));

  const auto registered = [](std::size_t index) {
    const tracy::ScopedZone zone(&locations[index]);
  };
  const auto unregistered = [](const char* name) {
    const tracy::ScopedZone zone(1, "", 0, "", 0, name, std::strlen(name), -1, true);
  };
  run_workload(argc, argv, [&](std::string_view shape, std::uint64_t count) {
    if (shape == "registered") return time_known_names(count, registered);
    if (shape == "unregistered") return time_reused_buffer(count, unregistered);
    exit_with_usage();
  });
}
