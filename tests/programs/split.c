// Spends CPU time in known parts. The first argument chooses how; the second scales it.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static double scale = 1;
static double stretch = 1;

// Under an emulator, a call overruns by milliseconds. The next one makes up for that.
static double overrun[2];

KEEP void seventy(void) { overrun[0] = burn(0.007 * stretch - overrun[0]); }
KEEP void thirty(void) { overrun[1] = burn(0.003 * stretch - overrun[1]); }
KEEP void doze(void) { sink += usleep(3000); }

static void read_noise(size_t size) {
  static char data[1 << 20];
  const int fd = open("/dev/urandom", O_RDONLY);
  sink += read(fd, data, size) > 0;
  close(fd);
}

KEEP void in_kernel(void) {
  for (const double end = cpu_seconds() + 0.003; cpu_seconds() < end;) read_noise(1 << 20);
}

// Enters the kernel just after each tick, and has left it before the next.
KEEP void between_ticks(void) {
  for (const double end = cpu_seconds() + 1; cpu_seconds() < end; read_noise(200 << 10)) {
    const double tick = seconds_on(CLOCK_MONOTONIC_COARSE);
    while (seconds_on(CLOCK_MONOTONIC_COARSE) == tick) sink = 0;
  }
}

KEEP void recurse(int depth) {
  if (depth > 0) recurse(depth - 1);
  burn(0.001);
}

KEEP void* repeat(void* other) {
  for (int i = 0; i < 100 * scale; ++i) {
    // Rounds of one length could keep in step with the kernel's tick.
    stretch = 0.505 + (i * 61 % 100) / 100.0;
    seventy();
    ((void (*)(void))other)();
  }
  return other;
}

static void for_wall_seconds(double seconds, void (*work)(void)) {
  for (const double end = seconds_on(CLOCK_MONOTONIC) + seconds; seconds_on(CLOCK_MONOTONIC) < end;)
    work();
}

int main(int argc, char** argv) {
  const char* way = argv[1];
  pthread_t thread;
  if (argc > 2) scale = strtod(argv[2], 0);
  if (!strcmp(way, "split")) repeat(thirty);
  if (!strcmp(way, "sleep")) repeat(doze);
  if (!strcmp(way, "kernel")) repeat(in_kernel);
  if (!strcmp(way, "unseen")) {
    between_ticks();
    for (int i = 0; i < 20; ++i) in_kernel();
  }
  if (!strcmp(way, "thread") && pthread_create(&thread, 0, repeat, thirty) == 0)
    pthread_join(thread, 0);
  if (!strcmp(way, "fork")) {
    const int is_child = fork() == 0;
    for (int i = 0; i < 100 * scale; ++i) is_child ? thirty() : seventy();
    wait(0);
  }
  if (!strcmp(way, "phases")) {
    for_wall_seconds(scale, seventy);
    for_wall_seconds(3 * scale, thirty);
  }
  if (!strcmp(way, "killed") && repeat(thirty)) raise(SIGKILL);
  for (int i = 0; !strcmp(way, "recursion") && i < 50; ++i) recurse(9);
  return 0;
}
