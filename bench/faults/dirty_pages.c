// Healthy: finds the pages to checkpoint by protecting them and handling SIGSEGV.
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static long page;
static volatile sig_atomic_t dirty;

static void on_write(int signal, siginfo_t* info, void* context) {
  mprotect((void*)((uintptr_t)info->si_addr & -page), page, PROT_READ | PROT_WRITE);
  ++dirty;
}

int main(void) {
  page = sysconf(_SC_PAGESIZE);
  struct sigaction action = {.sa_sigaction = on_write, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, NULL);
  volatile char* state = mmap(NULL, 16 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < 16; i += 2) state[i * page] = 1;
  printf("%d dirty pages\n", dirty);
}
