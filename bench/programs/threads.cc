// 64 threads, each twenty calls deep, with inlined levels. One measures how long it is held.
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <iostream>
#include <mutex>
#include <thread>

namespace {

std::mutex mutex;
std::condition_variable never;
std::atomic<double> longest_gap_ms;
volatile int sink;

template <int kDepth>
[[gnu::noinline]] void descend() {
  if constexpr (kDepth == 0) {
    std::unique_lock lock(mutex);
    never.wait(lock, [] { return sink < 0; });
  } else {
    [] { descend<kDepth - 1>(); }();
  }
  sink = kDepth;
}

void watch_clock() {
  for (auto before = std::chrono::steady_clock::now();;) {
    usleep(200);
    const auto now = std::chrono::steady_clock::now();
    const double gap = std::chrono::duration<double, std::milli>(now - before).count();
    if (gap > longest_gap_ms) longest_gap_ms = gap;
    before = now;
  }
}

}  // namespace

// Answers each line with the longest gap since the one before.
int main() {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  for (int i = 0; i < 62; ++i) std::thread(descend<20>).detach();
  std::thread(watch_clock).detach();
  usleep(200000);
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << longest_gap_ms.exchange(0) << '\n' << std::flush;
  }
  _exit(0);
}
