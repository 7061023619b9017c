// Waits, and crashes when it is told to end. With an argument it crashes at once, and its handler
// lingers until then.
#include <signal.h>
#include <unistd.h>

int* volatile nowhere;

static void shut_down(int number) { *nowhere = number; }

static void give_up(int number) { _exit(number); }

static void linger(int number) {
  write(STDOUT_FILENO, "\n", 1);
  while (number != 0) pause();
}

int main(int argc, char** argv) {
  signal(SIGTERM, argc > 1 ? give_up : shut_down);
  if (argc > 1) {
    signal(SIGSEGV, linger);
    *nowhere = argv[1][0];
  }
  linger(1);
}
