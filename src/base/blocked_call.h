// System calls that a thread is blocked in, and what an interruption does to them. Header-only and
// signal-safe. The numbers are those of the machine that this is compiled for.
#pragma once

#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <ctime>
#include <string_view>

namespace sonde {

// The "syscall" file of a thread that is not running.
struct BlockedCall {
  int64_t number = 0;  // -1 if it is blocked outside a call, as in a page fault.
  std::array<uint64_t, 6> arguments = {};
  uint64_t sp = 0;
  uint64_t pc = 0;  // 0 if the thread is running or the file could not be read.
};

inline BlockedCall parse_blocked_call(std::string_view text) {
  BlockedCall call{-1};
  const char* at = std::from_chars(text.begin(), text.end(), call.number).ptr;
  const auto next = [&](uint64_t& value) {
    if (std::string_view(at, text.end()).starts_with(" 0x")) {
      at = std::from_chars(at + 3, text.end(), value, 16).ptr;
    }
  };
  if (call.number >= 0) {
    for (uint64_t& argument : call.arguments) next(argument);
  }
  next(call.sp);
  next(call.pc);
  return call;
}

// How a call that has failed with EINTR goes on as if nothing had happened.
enum class Resume : uint8_t {
  never,
  repeat,   // Make it again. Its timeout is absolute, was counted down in place, or starts over.
  restart,  // The kernel has kept the deadline for restart_syscall().
};

inline Resume how_to_resume(const BlockedCall& call) {
  const uint64_t futex_command = call.arguments[1] & FUTEX_CMD_MASK;
  switch (call.number) {
#if defined(__x86_64__)
    case SYS_poll:
#endif
    case SYS_nanosleep:
    case SYS_restart_syscall: return Resume::restart;
    case SYS_clock_nanosleep:
      return (call.arguments[1] & TIMER_ABSTIME) != 0 ? Resume::repeat : Resume::restart;
    case SYS_futex:
      if (futex_command != FUTEX_WAIT && futex_command != FUTEX_WAIT_BITSET) return Resume::never;
      return call.arguments[3] != 0 ? Resume::restart : Resume::repeat;
#if defined(__x86_64__)
    case SYS_select:
    case SYS_pause:
    case SYS_epoll_wait:
#endif
    case 441:  // epoll_pwait2, which glibc 2.28 does not know.
    case SYS_epoll_pwait:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_io_getevents:
    case SYS_ioctl:
    // These restart by themselves, except on a socket with a timeout.
    case SYS_accept:
    case SYS_accept4:
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg: return Resume::repeat;
    default: return Resume::never;
  }
}

// Whether it has a timeout that an interruption makes start over.
inline bool starts_over(const BlockedCall& call) {
#if defined(__x86_64__)
  if (call.number == SYS_epoll_wait) return static_cast<int32_t>(call.arguments[3]) > 0;
#endif
  if (call.number == SYS_epoll_pwait) return static_cast<int32_t>(call.arguments[3]) > 0;
  return call.number == 441 || call.number == SYS_semtimedop || call.number == SYS_io_getevents ||
         call.number == SYS_rt_sigtimedwait;
}

// Whether an interruption may make the call return with part of its work done, which no restart
// undoes.
inline bool is_cut_short(const BlockedCall& call) {
  switch (call.number) {
    case SYS_recvfrom: return (call.arguments[3] & MSG_WAITALL) != 0;
    case SYS_recvmsg: return (call.arguments[2] & MSG_WAITALL) != 0;
    case SYS_connect:
    case SYS_recvmmsg:
    case SYS_sendfile:
    case SYS_sendmmsg:
    case SYS_sendmsg:
    case SYS_sendto:
    case SYS_splice:
    case SYS_write:
    case SYS_writev: return true;
    default: return false;
  }
}

// A thread in sigwait() would be handed any signal as if it were meant for the program.
inline bool awaits_signal(const BlockedCall& call, std::string_view wait_channel) {
  return call.number == SYS_rt_sigtimedwait || wait_channel.starts_with("do_sigtimedwait");
}

}  // namespace sonde
