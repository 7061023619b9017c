// Holds memory in known amounts. The first argument says how.
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define WAY __attribute__((noipa)) static void
#define CHECK(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(1)))

static void* volatile kept;

static char* map(size_t size, int protection, int flags) {
  return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

WAY small(void) {
  for (size_t i = 0; i < 64 * MIB / 256; ++i) kept = malloc(256);  // @small
}

WAY large(void) {
  kept = calloc(48, MIB);  // @large
}

WAY aligned(void) {
  void* block = NULL;
  CHECK(posix_memalign(&block, 64, 8 * MIB) == 0);
  kept = block;
  kept = aligned_alloc(4096, 8 * MIB);
  kept = memalign(4096, 8 * MIB);
  kept = valloc(8 * MIB);
}

WAY grown(void) {
  kept = NULL;
  for (size_t size = 4096; size <= 16 * MIB; size += 4096) kept = reallocarray(kept, size, 1);
}

WAY churn(void) {
  for (size_t i = 0; i < MIB; ++i) free(kept = malloc(1000));
}

WAY passing(void) { free(kept = malloc(100 * MIB)); }

WAY sizes(void) {
  small();
  large();
  aligned();
  grown();
  churn();
  passing();
}

WAY trimmed(void) {
  char* start = map(64 * MIB, PROT_READ | PROT_WRITE, 0);
  munmap(start, 8 * MIB);
  munmap(start + 24 * MIB, 8 * MIB);
  munmap(start + 56 * MIB, 8 * MIB);
}

WAY remapped(void) {
  kept = mremap(map(8 * MIB, PROT_READ | PROT_WRITE, 0), 8 * MIB, 24 * MIB, MREMAP_MAYMOVE);
}

WAY unused(void) {
  kept = map(256 * MIB, PROT_NONE, 0);
  kept = map(64 * MIB, PROT_READ | PROT_WRITE, MAP_STACK);
  munmap(map(16 * MIB, PROT_READ | PROT_WRITE, 0), 16 * MIB);
}

WAY mappings(void) {
  trimmed();
  remapped();
  unused();
}

// What ends the process is less than it once held.
WAY killed(void) {
  passing();
  small();
  raise(SIGKILL);
}

WAY forks(void) {
  large();
  void* inherited = kept;
  if (fork() == 0) {
    free(inherited);
    aligned();
    _exit(0);
  }
  wait(NULL);
}

static void* _Atomic exchanged[64];

// Most blocks are freed by another thread than allocated them.
static void* trade(void* unused_argument) {
  for (size_t i = 0; i < 20000; ++i)
    free(__atomic_exchange_n((void**)&exchanged[i % 64], malloc(i * 7 % 20000), __ATOMIC_ACQ_REL));
  kept = malloc(8 * MIB);  // @trade
  return unused_argument;
}

static void on_alarm(int number) {
  (void)number;
  munmap(map(MIB, PROT_READ | PROT_WRITE, 0), MIB);
}

// On the smallest stacks, while signals come and the process forks.
WAY threads(void) {
  signal(SIGALRM, on_alarm);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 32768);
  pthread_t all[8];
  for (int i = 0; i < 8; ++i) CHECK(pthread_create(&all[i], &attributes, trade, NULL) == 0);
  for (int i = 0, status = 0; i < 20; ++i) {
    if (fork() == 0) _exit((kept = malloc(MIB)) == NULL);
    CHECK(wait(&status) > 0 && status == 0);
  }
  for (int i = 0; i < 8; ++i) pthread_join(all[i], NULL);
}

WAY refused(void) {
  volatile size_t huge = SIZE_MAX / 2;
  void* block = malloc(16 * MIB);
  errno = 0;
  CHECK((kept = malloc(huge)) == NULL && errno == ENOMEM);
  CHECK((kept = calloc(huge, 4)) == NULL);
  CHECK((kept = reallocarray(NULL, huge, 4)) == NULL);
  CHECK((kept = realloc(block, huge)) == NULL);
  CHECK(posix_memalign(&block, 3, MIB) == EINVAL);
  CHECK(map(huge, PROT_WRITE, 0) == MAP_FAILED);
  errno = EDOM;
  free(kept = malloc(4 * MIB));
  CHECK(errno == EDOM);
  puts("refused");
  exit(3);
}

int main(int count, char** words) {
  static const struct {
    const char* name;
    void (*run)(void);
  } ways[] = {{"sizes", sizes}, {"mappings", mappings}, {"killed", killed},  {"forks", forks},
              {"large", large}, {"threads", threads},   {"refused", refused}};
  for (size_t i = 0; count > 1 && i < sizeof ways / sizeof *ways; ++i) {
    if (strcmp(words[1], ways[i].name) == 0) ways[i].run();
  }
  return 0;
}
