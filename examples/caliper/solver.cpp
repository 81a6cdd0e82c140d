// A program that knows only Caliper. Linking pushpop::caliper adds the service.
//
//   CALI_SERVICES_ENABLE=pushpop pushpop record -o run -- build/programs/example_caliper
#include <caliper/cali.h>

#include <chrono>
#include <thread>

int main() {
  CALI_MARK_BEGIN("solve");
  CALI_CXX_MARK_LOOP_BEGIN(steps, "steps");
  for (int step = 0; step < 3; ++step) {
    CALI_CXX_MARK_LOOP_ITERATION(steps, step);
    CALI_MARK_BEGIN("smooth");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    CALI_MARK_END("smooth");
  }
  CALI_CXX_MARK_LOOP_END(steps);
  CALI_MARK_END("solve");
}
