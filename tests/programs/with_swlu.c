// Uses SWLU in the way that its argument names. It is both C and C++.
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <swlu.h>
#include <unistd.h>

#include "burn.h"

int* volatile nowhere;

KEEP void seventy(void) { burn(0.007); }
KEEP void thirty(void) { burn(0.003); }
KEEP void outside(void) { burn(0.05); }

KEEP void* work(void* unused) {
  for (int i = 0; i < 200; ++i) seventy(), thirty();
  return unused;
}

KEEP void compare(int signal) {
  void* theirs[64];
  sink = signal;
  uint64_t ours[64];
  const int count = backtrace(theirs, 64);
  for (int round = 0; round < 2; ++round) {
    const int is_same = swlu_backtrace(ours, 64) == count &&
                        !memcmp(ours + 1, theirs + 1, 8 * (count - 1)) &&
                        ours[0] - (uint64_t)&compare < 512;
    printf("%s %d\n", is_same ? "same" : "differs", swlu_backtrace(ours, 2));
  }
}

KEEP int by_order(const void* a, const void* b) {
  volatile char* frame = (char*)__builtin_alloca(16 + (a < b));
  frame[0] = 0;
  compare(0);
  raise(SIGUSR1);
  return frame[0];
}

KEEP void crash(void) { *nowhere = 1; }  // @crash

KEEP void overflow(void) {
  if (sink == 0) overflow();
  sink = 1;
}

static void instances(void) {
  swlu_prof_init();
  swlu_prof_start();
  swlu_prof_index = 1;
  swlu_prof_init();
  for (int i = 0; i < 100; ++i) {
    seventy();
    swlu_prof_start();
    thirty();
    swlu_prof_stop();
  }
  swlu_prof_print();
  swlu_prof_index = 0;
  swlu_prof_stop();
  swlu_prof_print();
  swlu_prof_index = 2;
  swlu_prof_init();
  swlu_prof_start();
  outside();
  swlu_prof_stop();
  swlu_prof_print();
}

int main(int argc, char** argv) {
  const char* way = argv[argc - 1];
  pthread_t thread;
  if (!strcmp(way, "profile") || !strcmp(way, "thread")) {
    swlu_build_symtable();
    swlu_prof_init();
    outside();
    swlu_prof_start();
    if (way[0] == 'p') work(0);
    if (way[0] == 't' && pthread_create(&thread, 0, work, 0) == 0 && usleep(300000) == 0)
      pthread_join(thread, 0);
    swlu_prof_stop();
    outside();
    swlu_prof_print();
  }
  if (!strcmp(way, "instances")) instances();
  if (!strcmp(way, "old"))
    samprof_init(), samprof_start(), outside(), samprof_stop(), samprof_print();
  if (!strcmp(way, "disorder")) {
    swlu_prof_stop(), swlu_prof_start(), swlu_prof_print(), swlu_prof_init(), swlu_prof_print();
    swlu_prof_index = 99;
    swlu_prof_init();
  }
  if (!strcmp(way, "backtrace")) {
    char pair[2] = {0};
    signal(SIGUSR1, compare);
    qsort(pair, 2, 1, by_order);
  }
  if (!strcmp(way, "crash")) swlu_debug_init(), crash();
  if (!strcmp(way, "overflow")) overflow();
  if (!strcmp(way, "heap") && pthread_create(&thread, 0, work, 0) == 0) {
    // The allocator aborts with its lock held.
    char* volatile block = (char*)malloc(5000);
    free(block);
    free(block);
  }
  if (!strcmp(way, "wait") && puts("ready") >= 0 && fflush(stdout) == 0) return (int)sleep(2);
  return 0;
}
