#include "serve/kept_job.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/error.h"
#include "base/program.h"
#include "stacks/read/live/process_table.h"

namespace sonde::serve {
namespace {

using namespace std::chrono_literals;

void tell(int news, int number) { write_all(news, as_text(bytes_of(number))); }

std::optional<int> hear(int news) {
  int number = 0;
  return TEMP_FAILURE_RETRY(read(news, &number, sizeof number)) == sizeof number
             ? std::optional(number)
             : std::nullopt;
}

// It tells the command's pid and then its wait status, and ends when no process is left. It must
// not hold the server's sockets or streams.
[[noreturn]] void keep(const std::vector<std::string>& command, int output, int news) try {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t first = start_program(command, {kNoStream, output, output});
  dup2(news, 0);
  closefrom(1);
  tell(0, first);
  int status = 0;
  for (pid_t ended = 0; (ended = TEMP_FAILURE_RETRY(wait(&status))) > 0;) {
    if (ended == first) tell(0, status);
  }
  _exit(0);
} catch (const Error&) {
  _exit(1);
}

template <typename Condition>
void wait_while(std::chrono::seconds longest, const Condition& holds) {
  for (const auto end = std::chrono::steady_clock::now() + longest;
       holds() && std::chrono::steady_clock::now() < end;)
    std::this_thread::sleep_for(100ms);
}

}  // namespace

KeptJob::KeptJob(const std::vector<std::string>& command, int output) {
  Pipe news;
  keeper_ = fork();
  if (keeper_ < 0) fail_errno(command[0], "start");
  if (keeper_ == 0) keep(command, output, news.in.get());
  news.in = Descriptor();
  news_ = std::move(news.out);
  supervisor_ = hear(news_.get()).value_or(0);
  if (supervisor_ != 0) return;
  waitpid(keeper_, nullptr, 0);
  fail("{}: it cannot be started", command[0]);
}

KeptJob::~KeptJob() {
  kill(keeper_, SIGKILL);
  waitpid(keeper_, nullptr, 0);
}

int KeptJob::await_status() {
  const int status = hear(news_.get()).value_or(SIGKILL);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void KeptJob::stop() const {
  const auto is_supervised = [&] { return stacks::parent_of(supervisor_) == keeper_; };
  const auto is_any_left = [&] { return !stacks::descendants_of(keeper_).empty(); };
  if (is_supervised()) kill(supervisor_, SIGTERM);
  wait_while(2s, is_supervised);
  // A script may start another process just as it is killed.
  for (const int signal : {SIGTERM, SIGKILL, SIGKILL}) {
    for (const int pid : stacks::descendants_of(keeper_)) {
      kill(pid, signal);
      kill(pid, SIGCONT);
    }
    wait_while(5s, is_any_left);
  }
  wait_while(30s, is_supervised);
  if (is_supervised()) kill(supervisor_, SIGKILL);
}

}  // namespace sonde::serve
