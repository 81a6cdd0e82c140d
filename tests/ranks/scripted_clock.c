// For LD_PRELOAD, in a program with one thread: clocks that move only when it sleeps or reads them,
// so that its times are the same however busy the machine is.
//
// BOOT_SECONDS and WALL_SECONDS say where they start. The read of the wall clock that HELD_UP_READ
// counts to, if any, is held up for a second.
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static const int64_t second = 1000000000;
static int64_t elapsed_ns, wall_reads;

static int64_t variable(const char* name) { return atoll(getenv(name)); }

int usleep(useconds_t length) {
  elapsed_ns += (int64_t)length * 1000;
  return 0;
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  const int is_wall = clock == CLOCK_REALTIME;
  if (is_wall && ++wall_reads == variable("HELD_UP_READ")) elapsed_ns += second;
  ++elapsed_ns;
  time->tv_sec = variable(is_wall ? "WALL_SECONDS" : "BOOT_SECONDS") + elapsed_ns / second;
  time->tv_nsec = elapsed_ns % second;
  return 0;
}
