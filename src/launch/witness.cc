#include "launch/witness.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "launch/identity.h"

namespace sonde::launch {
namespace {

struct Question {
  int signal = 0;  // 0 to forget all.
  pid_t sender = 0;
};

// Under sonde's name, `pkill sonde` would reach it too, and the signal would not be passed on.
void take_own_name() {
  constexpr std::string_view kName = "signal-witness";
  prctl(PR_SET_NAME, kName.data());
  const std::span<char> words = own_command_line();
  std::ranges::fill(words, '\0');
  if (words.size() > kName.size()) std::ranges::copy(kName, words.begin());
}

// Signals stay pending until they are asked about, so a late turn on a core changes no answer. A
// scheduler that signals a job's processes one by one needs a moment.
[[noreturn]] void testify(int line) {
  constexpr timespec kMoment = {0, 30'000'000};
  constexpr timespec kNow = {};
  dup2(line, 0);
  closefrom(1);
  take_own_name();
  for (Question question; recv(0, &question, sizeof question, 0) == sizeof question;) {
    sigset_t asked;
    if (question.signal == 0) {
      sigfillset(&asked);
      while (sigtimedwait(&asked, nullptr, &kNow) > 0) continue;
    } else {
      sigemptyset(&asked);
      sigaddset(&asked, question.signal);
      siginfo_t info = {};
      if (sigtimedwait(&asked, &info, &kMoment) < 0 || info.si_pid != question.sender)
        question.signal = 0;
    }
    send(0, &question, sizeof question, MSG_NOSIGNAL);
  }
  _exit(0);
}

std::optional<Question> put_question(int line, Question question) {
  for (Question stale; recv(line, &stale, sizeof stale, MSG_DONTWAIT) > 0;) continue;
  pollfd answer = {line, POLLIN, 0};
  const bool is_answered =
      send(line, &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT) > 0 &&
      poll(&answer, 1, 2000) > 0 && recv(line, &question, sizeof question, 0) > 0;
  return is_answered ? std::optional(question) : std::nullopt;
}

}  // namespace

Witness::Witness() {
  int ends[2] = {};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) return;
  line_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  pid_ = fork();
  if (pid_ == 0) testify(theirs.get());
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

Witness::~Witness() {
  if (pid_ <= 0 || waitpid(pid_, nullptr, WNOHANG) != 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Witness::forget() const { put_question(line_.get(), {}); }

// Without a witness, only the terminal is known to signal the whole group.
bool Witness::has_seen(const siginfo_t& info) const {
  const std::optional<Question> answer = put_question(line_.get(), {info.si_signo, info.si_pid});
  return answer ? answer->signal == info.si_signo : info.si_code == SI_KERNEL;
}

}  // namespace sonde::launch
