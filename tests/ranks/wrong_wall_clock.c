// For LD_PRELOAD: a time namespace can shift every clock but this one.
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec* time) {
  const int result = (int)syscall(SYS_clock_gettime, clock, time);
  if (clock == CLOCK_REALTIME) time->tv_sec += atoi(getenv("WALL_CLOCK_ERROR"));
  return result;
}
