// Waits, and crashes when it is told to end. With "early" it crashes at once, and its handler
// lingers until then.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int* volatile nowhere;

static void shut_down(int number) { *nowhere = number; }

static void give_up(int number) { _exit(number); }

static void linger(int number) {
  if (!getenv("QUIET")) write(STDOUT_FILENO, "\n", 1);
  (void)number;
  for (;;) pause();
}

int main(int argc, char** argv) {
  const int is_early = argc > 1 && !strcmp(argv[1], "early");
  signal(SIGTERM, is_early ? give_up : shut_down);
  if (is_early) {
    signal(SIGSEGV, linger);
    *nowhere = 1;
  }
  linger(1);
}
