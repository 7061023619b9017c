#include "launch/child.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/terminal.h"

namespace sonde::launch {
namespace {

// No other thread exists at the fork, so the child may allocate.
[[noreturn]] void become(std::vector<std::string> command, const Environment& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const int cause = errno;
  print_note(fmt::format("{}: cannot start: {}", command[0], std::strerror(cause)));
  _exit(cause == ENOENT ? 127 : 126);
}

}  // namespace

Child::Child(const std::vector<std::string>& command, const Environment& variables) {
  sigemptyset(&watched_);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                           SIGXCPU, SIGPWR, SIGSYS, SIGABRT}) {
    sigaddset(&watched_, signal);
  }
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&watched_, signal);
  sigprocmask(SIG_BLOCK, &watched_, &original_mask_);
  // Ignoring SIGCHLD would lose the status.
  const auto inherited = std::signal(SIGCHLD, SIG_DFL);
  pid_ = fork();
  if (pid_ < 0) fail_errno(command[0], "start");
  if (pid_ > 0) return;
  std::signal(SIGCHLD, inherited);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
  become(command, variables);
}

Child::~Child() {
  // What was meant for the job must not end the report.
  const timespec now = {};
  while (sigtimedwait(&watched_, nullptr, &now) > 0) {
  }
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

int Child::wait() {
  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    siginfo_t info = {};
    const int signal = sigwaitinfo(&watched_, &info);
    // The terminal signals the whole process group, so the job has those already.
    if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL && info.si_pid != pid_)
      kill(pid_, signal);
  }
  return status;
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace sonde::launch
