// Prints the microseconds that a sample's signal takes at depth 32: with the agent's handler if
// the agent is loaded, and else with an empty one. The signals are sent back to back.
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace {

volatile int sink;

double time_signals() {
  constexpr int kSignals = 5000;
  siginfo_t info = {};
  info.si_signo = SIGURG;
  info.si_code = POLL_IN;  // As from the task clock.
  const pid_t pid = getpid();
  double best = 1e9;
  for (int round = 0; round < 40; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kSignals; ++i) syscall(SYS_rt_tgsigqueueinfo, pid, pid, SIGURG, &info);
    best = std::min(
        best, std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
                      .count() /
                  kSignals);
  }
  return best;
}

template <int kDepth>
[[gnu::noinline]] void descend() {
  if constexpr (kDepth == 0) {
    printf("%f\n", time_signals());
  } else {
    descend<kDepth - 1>();
  }
  sink = kDepth;
}

}  // namespace

int main() {
  struct sigaction empty = {};
  empty.sa_sigaction = [](int, siginfo_t*, void*) {};
  empty.sa_flags = SA_SIGINFO;
  sigfillset(&empty.sa_mask);
  if (getenv("SONDE_PROFILE") == nullptr) sigaction(SIGURG, &empty, nullptr);
  descend<27>();
}
