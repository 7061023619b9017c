#include "stacks/read/live/pause.h"

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>

#include "stacks/read/kernel_registers.h"

namespace sonde::stacks {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestWait = 500ms;

bool transfer(__ptrace_request request, int tid, user_regs_struct& registers) {
  iovec buffer = {&registers, sizeof registers};
  return ptrace(request, tid, NT_PRSTATUS, &buffer) == 0;
}

// A stop ends calls such as epoll_wait() with EINTR. True if `registers` were changed to undo that.
bool undo_interruption(user_regs_struct& registers, BlockedCall call) {
#if defined(__x86_64__)
  // With this result the kernel repeats the call, unless a handler is about to run.
  constexpr int kRestartUnlessHandled = -514;
  call.number = static_cast<int64_t>(registers.orig_rax);
  if (static_cast<int64_t>(registers.rax) != -EINTR || how_to_resume(call) != Resume::repeat) {
    return false;
  }
  registers.rax = kRestartUnlessHandled;
#else
  if (static_cast<int64_t>(registers.regs[0]) != -EINTR || how_to_resume(call) != Resume::repeat ||
      registers.pc != call.pc || registers.sp != call.sp) {
    return false;
  }
  registers.regs[0] = call.arguments[0];
  registers.pc -= 4;
#endif
  return true;
}

bool can_be_stopped(const Task& task) {
  const char state = task.thread.state;
  return state != 'D' && state != 'Z' && state != 'X' && !(state == 'S' && is_cut_short(task.call));
}

}  // namespace

Pause::Pause(std::vector<Task>& tasks, bool wakes_sleepers) {
  std::vector<Task*> pending;
  for (Task& task : tasks) {
    if (!can_be_stopped(task) || (!wakes_sleepers && task.thread.state != 'R')) continue;
    if (ptrace(PTRACE_SEIZE, task.thread.tid, 0, 0) == 0) {
      pending.push_back(&task);
    } else if (errno != ESRCH) {
      refusal_ = errno;
    }
  }
  // A thread that is exiting refuses too.
  if (!pending.empty()) refusal_ = 0;
  for (const Task* task : pending) ptrace(PTRACE_INTERRUPT, task->thread.tid, 0, 0);
  // No waitpid(), which could take the exit status of sonde's own child.
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  const auto is_settled = [&](Task* task) {
    return take_registers(*task) || (kill(task->thread.tid, 0) != 0 && errno == ESRCH);
  };
  for (std::erase_if(pending, is_settled);
       !pending.empty() && std::chrono::steady_clock::now() < deadline;
       std::erase_if(pending, is_settled)) {
    std::this_thread::sleep_for(20us);
  }
}

bool Pause::take_registers(Task& task) {
  const int tid = task.thread.tid;
  user_regs_struct registers = {};
  siginfo_t cause = {};
  if (!transfer(PTRACE_GETREGSET, tid, registers)) return false;
  ptrace(PTRACE_GETSIGINFO, tid, 0, &cause);
  const bool is_our_stop = cause.si_code >> 8 == PTRACE_EVENT_STOP;
  held_.push_back({tid, is_our_stop ? 0 : cause.si_signo});
  if (is_our_stop && undo_interruption(registers, task.call)) {
    transfer(PTRACE_SETREGSET, tid, registers);
  }
  task.thread.registers = from_register_set(unwind::kHost, bytes_of(registers));
  return true;
}

Pause::~Pause() {
  for (const auto [tid, signal] : held_) ptrace(PTRACE_DETACH, tid, 0, static_cast<long>(signal));
}

}  // namespace sonde::stacks
