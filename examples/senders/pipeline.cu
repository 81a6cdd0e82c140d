// Two requests interleave on two threads. Each is one range, with a range for each stage inside.
//
//   pushpop record -- example_senders
#include <chrono>
#include <cstdio>
#include <cuda/experimental/execution.cuh>
#include <pushpop/senders.hpp>
#include <thread>

namespace ex = cuda::experimental::execution;
using pushpop::senders::pop;
using pushpop::senders::push;
using pushpop::senders::scoped;

struct server {
  static constexpr const char* name = "server";
};

int work(int value) {
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return value * 2;
}

int main() {
  ex::thread_context io;
  ex::thread_context compute;
  const auto request = [&](int id) {
    return ex::just(id) | push<server>("request", id, pushpop::color_by_index(id)) |
           ex::continues_on(io.get_scheduler()) | scoped<server>("read", ex::then(work)) |
           ex::continues_on(compute.get_scheduler()) | scoped<server>("decode", ex::then(work)) |
           pop();
  };
  const auto [first, second] = ex::sync_wait(ex::when_all(request(1), request(2))).value();
  std::printf("%d %d\n", first, second);
}
