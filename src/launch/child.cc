#include "launch/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "base/error.h"
#include "base/program.h"
#include "base/terminal.h"
#include "stacks/read/live/process_table.h"

namespace sonde::launch {
namespace {

// No other thread exists at the fork, so the child may allocate.
[[noreturn]] void become(const std::vector<std::string>& command, const Environment& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  become_program(command);
  const int cause = errno;
  print_note(fmt::format("{}: cannot start: {}", command[0], std::strerror(cause)));
  _exit(cause == ENOENT ? 127 : 126);
}

}  // namespace

IgnoredSignals::IgnoredSignals(std::initializer_list<int> signals) {
  for (const int signal : signals) inherited_.emplace_back(signal, std::signal(signal, SIG_IGN));
}

void IgnoredSignals::restore() const {
  for (const auto& [signal, handler] : inherited_) std::signal(signal, handler);
}

Child::Child(const std::vector<std::string>& command, const Environment& variables,
             const Witness& witness, const std::function<void()>& prepare)
    : witness_(witness) {
  sigemptyset(&watched_);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                           SIGXCPU, SIGPWR, SIGSYS, SIGABRT, SIGCONT, SIGWINCH}) {
    sigaddset(&watched_, signal);
  }
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&watched_, signal);
  sigprocmask(SIG_BLOCK, &watched_, &original_mask_);
  // Ignoring SIGCHLD would lose the status.
  const auto inherited = std::signal(SIGCHLD, SIG_DFL);
  // A shell may leave sonde with children of its own, such as the tee of "> >(tee log)".
  if (siginfo_t info = {}; waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0) {
    strangers_ = stacks::descendants_of(getpid());
  }
  pid_ = fork();
  if (pid_ < 0) fail_errno(command[0], "start");
  if (pid_ > 0) {
    signals_ = Descriptor(signalfd(-1, &watched_, SFD_CLOEXEC));
    // A writer to the job must see when the job has closed its input.
    if (const Descriptor null{open("/dev/null", O_RDONLY | O_CLOEXEC)})
      dup2(null.get(), STDIN_FILENO);
    return;
  }
  witness_.forget();
  std::signal(SIGCHLD, inherited);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
  prepare();
  become(command, variables);
}

Child::~Child() {
  // What was meant for the job must not end the report.
  const timespec now = {};
  while (sigtimedwait(&watched_, nullptr, &now) > 0) {
  }
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

std::optional<int> Child::status() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) == pid_ && !WIFSTOPPED(status)) status_ = status;
  return status_;
}

Child::Signal Child::wait_for_signal(std::chrono::duration<double> longest, int fd) {
  std::array<pollfd, 2> watched = {{{signals_.get(), POLLIN, 0}, {fd, POLLIN, 0}}};
  poll(watched.data(), watched.size(), static_cast<int>(longest.count() * 1000) + 1);
  const timespec now = {};
  siginfo_t info = {};
  const int signal = sigtimedwait(&watched_, &info, &now);
  if (signal <= 0 || signal == SIGCHLD) return {};
  was_interrupted_ |= signal == SIGINT;
  // A job that has left the process group would have been its leader without sonde.
  const bool has_had_it = (witness_.has_seen(info) && getpgid(pid_) == getpgrp()) || status();
  if (info.si_pid == pid_ || (signal == SIGXCPU && info.si_code == SI_KERNEL)) return {};
  if (!has_had_it && signal != SIGTERM) kill(pid_, signal);
  return {signal, !has_had_it && signal == SIGTERM};
}

bool Child::was_interrupted() const {
  sigset_t pending;
  return was_interrupted_ || (sigpending(&pending) == 0 && sigismember(&pending, SIGINT) == 1);
}

std::vector<int> Child::processes() const {
  std::vector<int> pids = stacks::descendants_of(getpid());
  std::erase_if(pids, [this](int pid) { return std::ranges::count(strangers_, pid) > 0; });
  return pids;
}

void Child::end_with_descendants() {
  using namespace std::chrono_literals;
  // Those whose parents end first must still be found below this process.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const auto signal_all = [this](int signal) {
    std::vector<int> pids = processes();
    if (!status_ && std::ranges::count(pids, pid_) == 0) pids.push_back(pid_);
    for (const int pid : pids) kill(pid, signal);
  };
  const auto is_any_left = [this] {
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == pid_ && !WIFSTOPPED(status)) status_ = status;
    }
    return !status_ || !processes().empty();
  };
  for (const int signal : {SIGTERM, SIGKILL}) {
    signal_all(signal);
    signal_all(SIGCONT);
    const auto deadline = std::chrono::steady_clock::now() + 5s;
    while (is_any_left() && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(10ms);
  }
  // It is stuck in the kernel, and dies when it comes out.
  if (!status_) status_ = SIGKILL;
}

void die_of(int signal) {
  prctl(PR_SET_DUMPABLE, 0);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  std::signal(signal, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  raise(signal);
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace sonde::launch
