#pragma once

#include <time.h>

#define KEEP __attribute__((noinline))

static volatile long sink;

static inline double cpu_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// Uses this much CPU time, however busy the machine is.
__attribute__((always_inline)) static inline void burn(double seconds) {
  for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
    for (int i = 0; i < 40000; ++i) sink = i;
  }
}
