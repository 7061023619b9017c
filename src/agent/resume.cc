#include "agent/resume.h"

#include <gnu/libc-version.h>

#include <utility>

#include "agent/own_space.h"

namespace sonde::agent {

// Sets the signal mask and makes a call. It is one piece of code with a known extent, so that a
// handler can tell whether it interrupted it.
extern "C" long sonde_unmask_and_call(const BlockedCall* call, const sigset_t* mask);
extern "C" const char sonde_call_returned[];

#if defined(__x86_64__)
#define SONDE_UNMASK_AND_CALL                                                           \
  "mov %rdi, %r9; mov $14, %eax; mov $2, %edi; xor %edx, %edx; mov $8, %r10d; syscall;" \
  "mov (%r9), %rax; mov 8(%r9), %rdi; mov 16(%r9), %rsi; mov 24(%r9), %rdx;"            \
  "mov 32(%r9), %r10; mov 40(%r9), %r8; mov 48(%r9), %r9; syscall;"
#else
#define SONDE_UNMASK_AND_CALL                                                          \
  "mov x9, x0; mov x8, 135; mov x0, 2; mov x2, 0; mov x3, 8; svc 0; ldp x8, x0, [x9];" \
  "ldp x1, x2, [x9, 16]; ldp x3, x4, [x9, 32]; ldr x5, [x9, 48]; svc 0;"
#endif

asm(".pushsection .text; .balign 16; .globl sonde_unmask_and_call, sonde_call_returned;"
    ".hidden sonde_unmask_and_call, sonde_call_returned; .type sonde_unmask_and_call, %function;"
    "sonde_unmask_and_call: .cfi_startproc;" SONDE_UNMASK_AND_CALL
    "sonde_call_returned: ret; .cfi_endproc;"
    ".size sonde_unmask_and_call, . - sonde_unmask_and_call; .popsection");

namespace {

// A handler that waits in the program's stead.
struct Wait {
  const ucontext_t* context;
  const Remainder* remainder;
  std::array<void*, 5> again;
};

[[gnu::tls_model("initial-exec")]] thread_local Wait* current_wait = nullptr;

#if defined(__x86_64__)
auto& pc_of(auto& context) { return context.uc_mcontext.gregs[REG_RIP]; }
auto& result_of(auto& context) { return context.uc_mcontext.gregs[REG_RAX]; }

// libc loads the number just before the instruction. -1 if it is not there.
int64_t number_in_code(uint64_t pc) {
  constexpr uint64_t kWindow = 24;
  if (!is_readable(pc - 1) || !is_readable(pc - kWindow)) return -1;
  const Bytes code(reinterpret_cast<const uint8_t*>(pc - kWindow), kWindow - 2);
  if (as_text(code).ends_with("\x31\xc0")) return 0;  // xor %eax, %eax
  for (size_t at = code.size() - 4; at-- > 0;) {
    const uint32_t number = Cursor(code, at + 1).u32();
    if (code[at] == 0xb8 && code[at - (at > 0)] != 0x41 && number < 512) return number;
  }
  return -1;
}

// Completes `call`, which has the context's arguments. False if it cannot be known.
bool identify(const ucontext_t& context, const record::CallHint* hint, BlockedCall& call) {
  // The instruction leaves its return address in rcx.
  if (context.uc_mcontext.gregs[REG_RCX] != pc_of(context)) return false;
  call.number = hint != nullptr ? hint->number : number_in_code(call.pc);
  return call.number >= 0;
}

void rewind(ucontext_t& context, const BlockedCall& call) {
  pc_of(context) -= 2;
  result_of(context) = call.number;
}

// The number of a call that the kernel has set the thread to make again; -1 if there is none.
int64_t rewound_number(const ucontext_t& context) {
  const uint64_t pc = pc_of(context);
  const bool is_rewound = context.uc_mcontext.gregs[REG_RCX] == pc_of(context) + 2 &&
                          is_readable(pc) && is_readable(pc + 1) &&
                          std::string_view(reinterpret_cast<const char*>(pc), 2) == "\x0f\x05";
  return is_rewound ? result_of(context) : -1;
}
#else
auto& pc_of(auto& context) { return context.uc_mcontext.pc; }
auto& result_of(auto& context) { return context.uc_mcontext.regs[0]; }

bool identify(const ucontext_t& context, const record::CallHint* hint, BlockedCall& call) {
  constexpr uint32_t kSupervisorCall = 0xd4000001;
  if (!is_readable(call.pc - 4) || *reinterpret_cast<uint32_t*>(call.pc - 4) != kSupervisorCall) {
    return false;
  }
  call.number = static_cast<int64_t>(context.uc_mcontext.regs[8]);
  if (hint != nullptr) call.arguments[0] = hint->first_argument;
  return hint != nullptr || how_to_resume(call) == Resume::restart;
}

void rewind(ucontext_t& context, const BlockedCall& call) {
  pc_of(context) -= 4;
  result_of(context) = call.arguments[0];
}

int64_t rewound_number(const ucontext_t& /*context*/) { return -1; }
#endif

bool has_failed_with_eintr(const ucontext_t& context) {
  return static_cast<int64_t>(result_of(context)) == -EINTR;
}

BlockedCall arguments_of(const ucontext_t& context) {
  const unwind::Registers registers = registers_of(context);
  BlockedCall call{.sp = registers.values[kMachine.sp], .pc = registers.values[kMachine.pc]};
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    call.arguments[i] = registers.values[kMachine.call_arguments[i]];
  }
  return call;
}

std::optional<BlockedCall> interrupted_call(const ucontext_t& context,
                                            const record::CallHint& hint) {
  if (!has_failed_with_eintr(context)) return std::nullopt;
  BlockedCall call = arguments_of(context);
  const bool is_hinted = hint.number >= 0 && hint.place == record::CallHint::place_of(call);
  if (!identify(context, is_hinted ? &hint : nullptr, call)) return std::nullopt;
  return call;
}

bool keeps_deadline(const BlockedCall& call) {
  switch (call.number) {
#if defined(__x86_64__)
    case SYS_select:
    case SYS_pause:
#endif
    case SYS_restart_syscall:
    case SYS_clock_nanosleep:
    case SYS_futex:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_rt_sigsuspend: return true;
    case SYS_rt_sigtimedwait: return call.arguments[2] == 0;
#if defined(__x86_64__)
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait: return static_cast<int>(call.arguments[3]) < 0;
    default: return false;
  }
}

// A write, or a read of an exact size, that has come back with a part done.
std::optional<Remainder> partial_transfer(const ucontext_t& context) {
  BlockedCall call = arguments_of(context);
  const auto done = static_cast<long>(result_of(context));
  if (done <= 0 || static_cast<uint64_t>(done) >= call.arguments[2] ||
      !identify(context, nullptr, call) || !is_cut_short(call) ||
      (call.number != SYS_write && call.number != SYS_sendto && call.number != SYS_recvfrom) ||
      (call.number == SYS_recvfrom && (call.arguments[3] & MSG_PEEK) != 0)) {
    return std::nullopt;
  }
  call.arguments[1] += done;
  call.arguments[2] -= done;
  return Remainder{call, done};
}

// One that has arrived in the meantime has the right to end the call, unless the call is one that
// `can_restart` and the handler asks for that.
bool is_programs_signal_due(const ucontext_t& context, bool can_restart = false) {
  uint64_t pending = 0;
  sys(SYS_rt_sigpending, &pending, sizeof pending);
  pending &= ~bits_of(context.uc_sigmask) & ~own_signals;
  for (int signal = 1; signal <= 64; ++signal) {
    if ((pending & signal_bit(signal)) == 0) continue;
    std::array<uint64_t, 4> action = {};
    sys(SYS_rt_sigaction, signal, nullptr, &action, sizeof pending);
    const bool restarts = can_restart && (action[1] & SA_RESTART) != 0;
    if (action[0] > reinterpret_cast<uint64_t>(SIG_IGN) && !restarts) return true;
  }
  return false;
}

}  // namespace

// The kernel forgets a call's deadline when a handler returns, so the rest of it is spent in here.
long finish_here(ucontext_t& context, const Remainder& remainder) {
  Wait wait{&context, &remainder};
  Wait* const outer = std::exchange(current_wait, &wait);
  const bool was_interrupted = __builtin_setjmp(wait.again.data()) != 0;
  const long result = was_interrupted && is_programs_signal_due(context, remainder.is_rewound)
                          ? -EINTR
                          : sonde_unmask_and_call(&remainder.call, &context.uc_sigmask);
  set_signal_mask(handler_mask);
  current_wait = outer;
  result_of(context) = remainder.done > 0 ? remainder.done + std::max(result, 0L) : result;
  if (remainder.is_rewound) pc_of(context) += 2;
  return result;
}

bool is_in_wait(const ucontext_t& context) {
  const auto pc = static_cast<uint64_t>(pc_of(context));
  const auto end = reinterpret_cast<uint64_t>(sonde_call_returned);
  return pc >= reinterpret_cast<uint64_t>(&sonde_unmask_and_call) &&
         (pc < end || (pc == end && has_failed_with_eintr(context)));
}

bool wait_bears_signals(const ucontext_t& context) {
  return !has_failed_with_eintr(context) || keeps_deadline(current_wait->remainder->call);
}

bool can_resume_without_hint() {
  // From 2.41 on, all calls that can block go through one function.
  std::string_view version = gnu_get_libc_version();
  version.remove_prefix(2);
  int minor = 0;
  std::from_chars(version.begin(), version.end(), minor);
  return kMachine.is_x86() && minor < 41;
}

std::optional<Remainder> find_remainder(const ucontext_t& context) {
  std::optional<Remainder> remainder;
  if (const std::optional<BlockedCall> call = interrupted_call(context, {})) {
    if (how_to_resume(*call) == Resume::repeat) remainder = {*call};
    if (how_to_resume(*call) == Resume::restart)
      remainder = {{SYS_restart_syscall, call->arguments}};
  } else if (const int64_t number = rewound_number(context); number >= 0) {
    remainder = {arguments_of(context), 0, true};
    remainder->call.number = number;
    const bool may_block = number == SYS_wait4 || number == SYS_waitid ||
                           how_to_resume(remainder->call) == Resume::repeat;
    if (!may_block) return std::nullopt;
  } else {
    remainder = partial_transfer(context);
  }
  if (!remainder || is_programs_signal_due(context)) return std::nullopt;
  remainder->bears_signals =
      keeps_deadline(remainder->call) || (remainder->is_rewound && !is_cut_short(remainder->call));
  return remainder;
}

const ucontext_t& program_context(const ucontext_t& context) {
  const ucontext_t* const program = is_in_wait(context) ? current_wait->context : &context;
  return *program;
}

void resume_call(ucontext_t& context, const record::CallHint& hint) {
  if (is_in_wait(context)) __builtin_longjmp(current_wait->again.data(), 1);
  const std::optional<BlockedCall> call = interrupted_call(context, hint);
  if (!call || is_programs_signal_due(context)) return;
  if (how_to_resume(*call) == Resume::repeat) rewind(context, *call);
  if (how_to_resume(*call) == Resume::restart) finish_here(context, {{SYS_restart_syscall}});
}

}  // namespace sonde::agent
