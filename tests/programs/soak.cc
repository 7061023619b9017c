// Does all that a signal at the wrong moment could break, for the seconds in its first argument.
// The others are libraries to load and unload.
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#define CHECK(condition) \
  if (!(condition)) fail(#condition)

namespace {

std::atomic<bool> is_over;
std::vector<std::string> libraries;

[[noreturn]] void fail(const char* what) {
  perror(what);
  _exit(1);
}

void allocate() {
  std::map<int, std::string> map;
  for (int i = 0; i < 500; ++i) map[i].resize(i * 331 % 200000);
}

void load() {
  for (const std::string& path : libraries) {
    void* library = dlopen(path.c_str(), RTLD_NOW);
    CHECK(library != nullptr);
    reinterpret_cast<void (*)(double)>(dlsym(library, "enter"))(0.0003);
    CHECK(dlclose(library) == 0);
  }
}

void await(pid_t child) {
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

void start_processes() {
  char name[] = "true";
  char* const arguments[] = {name, nullptr};
  for (const bool keeps_agent : {true, false}) {
    const pid_t child = fork();
    if (child == 0) _exit(execve("/bin/true", arguments, keeps_agent ? environ : arguments + 1));
    await(child);
  }
  pid_t child = 0;
  CHECK(posix_spawn(&child, "/bin/true", nullptr, nullptr, arguments, environ) == 0);
  await(child);
}

void* fill_small_stack(void* /*unused*/) {
  volatile char used[8000];
  for (int i = 0; i < 200000; ++i) used[i % 8000] = used[0];
  pthread_exit(nullptr);
}

void* wait_for_cancel(void* /*unused*/) {
  pause();
  fail("pause");
}

void start_threads() {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
  pthread_t threads[2];
  CHECK(pthread_create(&threads[0], nullptr, wait_for_cancel, nullptr) == 0);
  CHECK(pthread_create(&threads[1], &small, fill_small_stack, nullptr) == 0);
  pthread_join(threads[1], nullptr);
  pthread_cancel(threads[0]);
  pthread_join(threads[0], nullptr);
}

void throw_and_catch() {
  try {
    CHECK(std::stoi("none") == 0);
  } catch (const std::invalid_argument&) {
    return;
  }
}

void in_parallel() {
  long sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(3)
  for (long i = 0; i < 100000; ++i) sum += i;
  CHECK(sum == 4999950000);
}

void doze() {
  const auto start = std::chrono::steady_clock::now();
  CHECK(usleep(700) == 0);
  CHECK(poll(nullptr, 0, 1) == 0);
  CHECK(std::chrono::steady_clock::now() - start >= std::chrono::microseconds(1700));
}

void transfer() {
  static char data[1 << 20];
  int ends[2];
  CHECK(pipe(ends) == 0);
  std::thread reader([&] {
    for (char part[30000]; read(ends[0], part, sizeof part) != 0;) continue;
  });
  CHECK(write(ends[1], data, sizeof data) == sizeof data);
  close(ends[1]);
  reader.join();
  close(ends[0]);
}

void take_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  sigdelset(&all, SIGCHLD);
  const timespec time = {0, 2000000};
  CHECK(sigtimedwait(&all, nullptr, &time) < 0 && errno == EAGAIN);
}

}  // namespace

int main(int argc, char** argv) {
  // The first pthread_exit loads a library, which takes more than a small stack has.
  std::thread(pthread_exit, nullptr).join();
  // With or without sonde, a SIGCHLD that finds posix_spawn's mask would cut another thread's
  // write.
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &children, nullptr);
  libraries.assign(argv + 2, argv + argc);
  std::vector<std::thread> threads;
  for (const auto work : {allocate, load, start_processes, start_threads, throw_and_catch,
                          in_parallel, doze, transfer, take_signals}) {
    threads.emplace_back([work] {
      do work();
      while (!is_over);
    });
  }
  CHECK(sleep(std::stoi(argv[1])) == 0);
  is_over = true;
  for (std::thread& thread : threads) thread.join();
  puts("unharmed");
}
