// Each thread waits a second and a half in another call, and prints how that went.
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static const struct timespec kTime = {1, 500000000};

static struct timespec deadline(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  time.tv_sec += 1 + (time.tv_nsec + kTime.tv_nsec) / 1000000000;
  time.tv_nsec = (time.tv_nsec + kTime.tv_nsec) % 1000000000;
  return time;
}

static void* drain_later(void* fd) {
  static char data[1 << 16];
  nanosleep(&kTime, 0);
  while (read(*(int*)fd, data, sizeof data) > 0) continue;
  return fd;
}

// Whether the call ended as it does when it is left alone.
static int wait_in(const char* call) {
  static char data[1 << 20];
  struct timeval span = {1, 500000};
  struct timespec until = deadline(CLOCK_REALTIME);
  struct epoll_event event;
  sem_t semaphore;
  sigset_t set;
  pthread_t reader;
  static int ends[2];
  int sockets[2];
  sem_init(&semaphore, 0, 0);
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  if (!strcmp(call, "nanosleep")) return nanosleep(&kTime, 0) == 0;
  if (!strcmp(call, "absolute")) return !clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, 0);
  if (!strcmp(call, "poll")) return poll(0, 0, 1500) == 0;
  if (!strcmp(call, "ppoll")) return ppoll(0, 0, &kTime, 0) == 0;
  if (!strcmp(call, "select")) return select(0, 0, 0, 0, &span) == 0;
  if (!strcmp(call, "epoll")) return epoll_wait(epoll_create1(0), &event, 1, 1500) == 0;
  if (!strcmp(call, "semaphore")) return sem_timedwait(&semaphore, &until) && errno == ETIMEDOUT;
  if (!strcmp(call, "sigwait")) return sigtimedwait(&set, 0, &kTime) < 0 && errno == EAGAIN;
  if (!strcmp(call, "socket")) {
    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &span, sizeof span);
    return recv(sockets[0], data, 1, 0) < 0 && errno == EAGAIN;
  }
  return pipe(ends) == 0 && pthread_create(&reader, 0, drain_later, ends) == 0 &&
         write(ends[1], data, sizeof data) == sizeof data;
}

static void* timed(void* call) {
  struct timespec start;
  struct timespec end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  const int is_whole = wait_in(call);
  clock_gettime(CLOCK_MONOTONIC, &end);
  const long ms = (end.tv_sec - start.tv_sec) * 1000 + (end.tv_nsec - start.tv_nsec) / 1000000;
  printf("%s %s\n", (char*)call, is_whole && ms >= 1490 ? "whole" : "cut");
  return call;
}

int main(int argc, char** argv) {
  pthread_t threads[16];
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  for (int i = 2; i < argc; ++i) pthread_create(&threads[i], 0, timed, argv[i]);
  puts("ready");
  fflush(stdout);
  timed(argv[1]);
  for (int i = 2; i < argc; ++i) pthread_join(threads[i], 0);
}
