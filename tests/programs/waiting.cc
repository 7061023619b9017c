// Starts a thread for each argument, which waits in the way that it names.
#include <dlfcn.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#define KEEP __attribute__((noinline))

volatile int sink;
std::mutex locks[2];

inline void doze() { sleep(600); }

template <int kDepth>
KEEP void descend() {
  if constexpr (kDepth == 0) {
    doze();
  } else {
    descend<kDepth - 1>();
  }
  sink = kDepth;
}

KEEP void spin() {
  for (;;) sink = 1;
}

template <int kWhich>
KEEP void work() {
  for (int i = 0; i < 100000; ++i) sink = kWhich;
}

KEEP void lock_both(int first) {
  const std::lock_guard one(locks[first]);
  usleep(100000);
  const std::lock_guard other(locks[1 - first]);
}

// The parent of a vfork is in uninterruptible sleep until the child ends.
KEEP void wait_in_kernel() {
  static char stack[1 << 16];
  const auto child = [](void*) { return pause(); };
  clone(child, stack + sizeof stack, CLONE_VFORK | SIGCHLD, nullptr);
  sink = 2;
}

KEEP void fill_pipe() {
  static char data[1 << 20];
  int ends[2];
  if (pipe(ends) == 0) sink = static_cast<int>(write(ends[1], data, sizeof data));
}

KEEP void behave(const std::string& way) {
  if (way == "sleep") descend<8>();
  if (way == "spin") spin();
  if (way == "lock0" || way == "lock1") lock_both(way.back() - '0');
  if (way == "kernel") wait_in_kernel();
  if (way == "write") fill_pipe();
  for (; way == "work"; work<3>()) work<1>(), work<2>();
#ifdef LIBRARY
  if (way.ends_with(".so")) {
    reinterpret_cast<void (*)()>(dlsym(dlopen(way.c_str(), RTLD_NOW), "wait_in_library"))();
  }
#endif
  sink = 3;
}

int main(int argc, char** argv) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  std::vector<std::thread> threads;
  for (int i = 1; i < argc; ++i) threads.emplace_back(behave, std::string(argv[i]));
  usleep(200000);
  puts("ready");
  fflush(stdout);
  for (std::thread& thread : threads) thread.join();
}
