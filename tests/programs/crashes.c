// Crashes in the way that its first argument names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

int* volatile nowhere;
volatile int zero;
volatile int sink;
const char* argument;
pthread_barrier_t barrier;

static inline __attribute__((always_inline)) void store(int* place) {
  // GDB hides an inlined call that is at its first instruction.
  sink = 0;
  *(volatile int*)place = 1;  // @store
}

KEEP void segv(void) {
  store(nowhere + 2);  // @segv
  sink = 1;
}

KEEP void bus(void) {
  volatile char* page = mmap(0, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
  sink = (unsigned char)page[0];
}

KEEP void fpe(void) { sink = sink / zero; }

KEEP void ill(void) {
#ifdef __x86_64__
  asm volatile("ud2");
#else
  asm volatile("udf 0");
#endif
}

KEEP void trap(void) {
#ifdef __x86_64__
  asm volatile("int3; nop");
#else
  asm volatile("brk 0");
#endif
}

// The return address of this call is beyond the end of the function.
KEEP void aborts(void) {
  abort();  // @abort
}

KEEP void null_call(void) {
  ((void (*)(void))nowhere)();  // @null_call
  sink = 1;
}

KEEP void vdso(void) {
  clock_getres(CLOCK_MONOTONIC, (struct timespec*)(nowhere + 2));
  sink = 1;
}

KEEP void recurse(void) {
  volatile char local[100];
  local[0] = 1;
  if (!zero) recurse();
  sink = local[0] + 1;
}

KEEP void aligned(void) {
  _Alignas(64) volatile char fixed[64];
  volatile char varying[zero + 100];
  fixed[0] = varying[0] = 1;
  segv();
  sink = fixed[0] + varying[0];
}

KEEP void smashed(void) {
  void* volatile* frame = (void* volatile*)__builtin_frame_address(0);
  frame[1] = (void*)0x414141414141;
  segv();
  sink = 1;
}

KEEP void* in_thread(void* work) {
  ((void (*)(void))work)();
  return (void*)&sink;
}

static pthread_t start(void (*work)(void)) {
  pthread_t thread;
  pthread_create(&thread, 0, in_thread, (void*)work);
  return thread;
}

KEEP void thread_overflow(void) { pthread_join(start(recurse), 0); }

KEEP void idle(void) {
  pthread_barrier_wait(&barrier);
  for (;;) pause();  // @idle
}

static sigset_t block_all(void) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, 0);
  return all;
}

KEEP void spin_blocked(void) {
  block_all();
  pthread_barrier_wait(&barrier);
  for (;;) sink = 1;
}

KEEP void await_signal(void) {
  const sigset_t all = block_all();
  int number = 0;
  pthread_barrier_wait(&barrier);
  sigwait(&all, &number);
  _exit(9);
}

KEEP void threads(void) {
  pthread_barrier_init(&barrier, 0, 6);
  for (int i = 0; i < 3; ++i) start(idle);
  start(spin_blocked);
  start(await_signal);
  pthread_barrier_wait(&barrier);
  usleep(200000);
  segv();
}

KEEP void blocked(void) {
  block_all();
  segv();
}

KEEP void together(void) {
  pthread_barrier_wait(&barrier);
  segv();
}

KEEP void two_at_once(void) {
  pthread_barrier_init(&barrier, 0, 2);
  start(together);
  together();
}

KEEP void later(void) {
  usleep(200000);
  segv();
}

KEEP void main_exited(void) {
  start(later);
  pthread_exit(0);
}

// With a second thread, malloc takes its lock, and it finds the damage while it holds that.
KEEP void corrupt_heap(void) {
  pthread_barrier_init(&barrier, 0, 2);
  start(idle);
  char* volatile block = malloc(50000);
  for (int i = 0; i < 50100; ++i) ((volatile char*)block)[i] = -1;
  block = malloc(60000);
}

static int visit(struct dl_phdr_info* info, size_t size, void* data) {
  segv();
  return info && size && data;
}

KEEP void loader_lock(void) { sink = dl_iterate_phdr(visit, 0); }

KEEP void in_constructor(void) { sink = dlopen(argument, RTLD_NOW) != 0; }

// The second library is likely to land where the first was.
KEEP void reloaded(void) {
  dlclose(dlopen("libm.so.6", RTLD_NOW));
  ((void (*)(void (*)(void)))dlsym(dlopen(argument, RTLD_NOW), "call_back"))(segv);
}

KEEP void truncated(void) {
  void (*call_back)(void (*)(void)) = dlsym(dlopen(argument, RTLD_NOW), "call_back");
  sink = truncate(argument, 0);
  call_back(segv);
}

KEEP void no_descriptors(void) {
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32});
  while (open("/", O_RDONLY) >= 0) sink = 1;
  segv();
}

KEEP void forked(void) {
  if (fork() == 0) segv();
  wait(0);
}

KEEP void on_alarm(int number) {
  segv();
  sink = number;
}

KEEP void in_handler(void) {
  signal(SIGALRM, on_alarm);
  ualarm(20000, 0);
  for (;;) sink = 1;  // @interrupted
}

sigjmp_buf recovery;

KEEP void own_handler(int number) {
  sink = (int)write(1, "handled\n", 8);
  if (!strcmp(argument, "abort")) abort();
  if (!strcmp(argument, "exit")) exit(7);
  if (!strcmp(argument, "_exit")) _exit(7);
  if (!strncmp(argument, "jump", 4)) siglongjmp(recovery, 1);
  if (strcmp(argument, "return") != 0) signal(number, SIG_DFL);
  if (strstr(argument, "raise")) raise(number);
}

KEEP void handled(void) {
  struct sigaction action = {.sa_handler = own_handler};
  if (!strcmp(argument, "raise-now")) action.sa_flags = SA_NODEFER;
  sigaction(SIGSEGV, &action, 0);
  for (volatile int i = 0; i < 20; ++i) {
    if (!sigsetjmp(recovery, 1)) segv();
  }
  if (!strcmp(argument, "jump-then-ill")) ill();
  if (!strcmp(argument, "jump-then-_exit")) _exit(0);
}

KEEP void handled_abort(void) {
  signal(SIGABRT, own_handler);
  aborts();
}

int main(int argc, char** argv) {
  argument = argv[argc - 1];
  void (*way)(void) = dlsym(RTLD_DEFAULT, argv[1]);
  way();  // @main
  return 0;
}
