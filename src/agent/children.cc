#include "agent/children.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include "agent/wrapping.h"
#include "record/failure.h"

namespace sonde::agent {
namespace {

Next<pid_t(pid_t, int*, int)> next_waitpid("waitpid");
Next<pid_t(int*, int, rusage*)> next_wait3("wait3");

std::array<record::FailedChild, 8> latest;
std::atomic<uint32_t> failures;

void note_child(pid_t pid, const int* status) {
  if (pid <= 0 || status == nullptr || *status == 0 ||
      !(WIFEXITED(*status) || WIFSIGNALED(*status)))
    return;
  latest[failures++ % latest.size()] = {
      now_ns(CLOCK_REALTIME), pid,
      WIFEXITED(*status) ? WEXITSTATUS(*status) : 128 + WTERMSIG(*status)};
}

}  // namespace

void set_up_children() {
  next_waitpid.get();
  next_wait3.get();
}

// The latest with that very status, or else the latest.
void write_failed_child(Journal& journal, int status) {
  const uint32_t count = failures;
  uint32_t age = 0;
  const auto child = [&](uint32_t back) { return latest[(count - 1 - back) % latest.size()]; };
  while (age < std::min<size_t>(count, latest.size()) && child(age).status != (status & 0xff))
    ++age;
  if (count > 0) journal.add(child(age < std::min<size_t>(count, latest.size()) ? age : 0));
}

// Those of bash and Python, and of dash and zsh.
SONDE_EXPORT pid_t waitpid(pid_t pid, int* status, int options) {
  const pid_t ended = next_waitpid.get()(pid, status, options);
  note_child(ended, status);
  return ended;
}

SONDE_EXPORT pid_t wait3(int* status, int options, rusage* usage) noexcept {
  const pid_t ended = next_wait3.get()(status, options, usage);
  note_child(ended, status);
  return ended;
}

}  // namespace sonde::agent
