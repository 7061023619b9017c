// Prints what it can see of its signal settings, which must be the same with and without the agent.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

volatile char* page;
volatile int faults;

static void unprotect(int number, siginfo_t* info, void* context) {
  faults += number == SIGSEGV && info->si_addr == page && context;
  mprotect((void*)page, 4096, PROT_READ | PROT_WRITE);
}

static void count(int number) { faults += number; }

static void show_action(int number) {
  struct sigaction action;
  sigaction(number, 0, &action);
  printf("%d: default %d, ignored %d, flags %x, masks itself %d\n", number,
         action.sa_handler == SIG_DFL, action.sa_handler == SIG_IGN,
         action.sa_flags & (SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER | SA_RESETHAND),
         sigismember(&action.sa_mask, number));
}

static int show_mask(void* unused) {
  sigset_t set;
  pthread_sigmask(SIG_BLOCK, unused, &set);
  for (int number = 1; number <= 64; ++number) putchar('0' + sigismember(&set, number));
  return putchar('\n');
}

int main(void) {
  for (int number = 1; number <= 64; ++number) {
    if (number != 32 && number != 33) show_action(number);
  }
  page = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = unprotect, .sa_flags = SA_SIGINFO}, 0);
  // NOLINTNEXTLINE(bugprone-unsafe-functions): vfork is what is tested.
  if (vfork() == 0) _exit(signal(SIGSEGV, SIG_DFL) == SIG_ERR);
  wait(0);
  show_action(SIGSEGV);
  for (int i = 0; i < 1000; ++i) {
    page[0] = 1;
    mprotect((void*)page, 4096, PROT_NONE);
  }
  const int numbers[] = {SIGABRT, SIGTRAP, SIGURG};
  for (int i = 0; i < 3; ++i) {
    signal(numbers[i], count);
    raise(numbers[i]);
    show_action(numbers[i]);
    signal(numbers[i], SIG_IGN);
    raise(numbers[i]);
    show_action(numbers[i]);
  }
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  thrd_t thread;
  int result = 0;
  thrd_create(&thread, show_mask, 0);
  thrd_join(thread, &result);
  kill(getpid(), SIGBUS);
  int received = 0;
  sigdelset(&all, SIGCHLD);
  sigwait(&all, &received);
  sigprocmask(SIG_SETMASK, &before, 0);
  show_mask(0);
  printf("faults %d, thread %d, received %d\n", faults, result, received);
  return 3;
}
