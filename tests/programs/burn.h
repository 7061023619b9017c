#pragma once

#include <time.h>

#define KEEP __attribute__((noinline))

static volatile long sink;

static inline double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline double cpu_seconds(void) { return seconds_on(CLOCK_THREAD_CPUTIME_ID); }

// Uses this much CPU time, however busy the machine is. The clock is read seldom, since time in
// the kernel is sampled coarsely. Returns how much more it has used.
__attribute__((always_inline)) static inline double burn(double seconds) {
  double now = cpu_seconds();
  const double end = now + seconds;
  while (now < end) {
    for (int i = 0; i < 100000; ++i) sink = i;
    now = cpu_seconds();
  }
  return now - end;
}
