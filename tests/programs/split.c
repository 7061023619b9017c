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

KEEP void seventy(void) { burn(0.007); }
KEEP void thirty(void) { burn(0.003); }
KEEP void doze(void) { sink += usleep(3000); }

KEEP void in_kernel(void) {
  static char data[1 << 20];
  const int fd = open("/dev/urandom", O_RDONLY);
  for (const double end = cpu_seconds() + 0.003; cpu_seconds() < end;)
    sink += read(fd, data, sizeof data) > 0;
  close(fd);
}

KEEP void recurse(int depth) {
  if (depth > 0) recurse(depth - 1);
  burn(0.001);
}

KEEP void* repeat(void* other) {
  for (int i = 0; i < 100 * scale; ++i) {
    seventy();
    ((void (*)(void))other)();
  }
  return other;
}

int main(int argc, char** argv) {
  const char* way = argv[1];
  pthread_t thread;
  if (argc > 2) scale = strtod(argv[2], 0);
  if (!strcmp(way, "split")) repeat(thirty);
  if (!strcmp(way, "sleep")) repeat(doze);
  if (!strcmp(way, "kernel")) repeat(in_kernel);
  if (!strcmp(way, "thread") && pthread_create(&thread, 0, repeat, thirty) == 0)
    pthread_join(thread, 0);
  if (!strcmp(way, "fork")) {
    const int is_child = fork() == 0;
    for (int i = 0; i < 100; ++i) is_child ? thirty() : seventy();
    wait(0);
  }
  if (!strcmp(way, "phases")) {
    for (int i = 0; i < 143; ++i) seventy();
    for (int i = 0; i < 1000; ++i) thirty();
  }
  if (!strcmp(way, "killed") && repeat(thirty)) raise(SIGKILL);
  for (int i = 0; !strcmp(way, "recursion") && i < 50; ++i) recurse(9);
  return 0;
}
