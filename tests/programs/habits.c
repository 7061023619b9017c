// Things that a job does and that a tool around it could change. The argument names one.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const int kSignals[] = {SIGHUP, SIGINT, SIGUSR1, SIGUSR2, SIGTERM};
static volatile sig_atomic_t counts[NSIG];

static void count(int signal) { ++counts[signal]; }

// Counts signals until a line comes.
static void listen_for_signals(void) {
  for (int i = 0; i < 5; i++) signal(kSignals[i], count);
  puts("ready");
  fflush(stdout);
  getchar();
  for (int i = 0; i < 5; i++) printf("%d ", counts[kSignals[i]]);
}

static void* rest(void* unused) {
  pause();
  return unused;
}

static void start_threads(void) {
  pthread_attr_t small;
  pthread_t thread;
  int made = 0;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 17);
  while (made < 1000 && pthread_create(&thread, &small, rest, NULL) == 0) made++;
  printf("%d threads\n", made);
}

int main(int argc, char** argv) {
  if (argc > 1 && !strcmp(argv[1], "leader")) setpgid(0, 0);
  if (argc > 1 && !strcmp(argv[1], "threads")) {
    start_threads();
  } else {
    listen_for_signals();
  }
}
