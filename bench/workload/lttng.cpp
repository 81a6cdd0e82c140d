// The workload as LTTng-UST tracepoints. An integer stands for a registered name.
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "bench/workload/lttng_provider.h"
#include "bench/workload/workload.hpp"

using namespace pushpop::bench;

int main(int argc, char** argv) {
  const auto registered = [](std::size_t index) {
    lttng_ust_tracepoint(pushpop_bench, push_id, index);
    lttng_ust_tracepoint(pushpop_bench, pop);
  };
  const auto unregistered = [](const char* name) {
    lttng_ust_tracepoint(pushpop_bench, push_text, name);
    lttng_ust_tracepoint(pushpop_bench, pop);
  };
  run_workload(argc, argv, [&](std::string_view shape, std::uint64_t count) {
    if (shape == "registered") return time_known_names(count, registered);
    if (shape == "unregistered") return time_reused_buffer(count, unregistered);
    exit_with_usage();
  });
}
