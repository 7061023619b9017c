#include "agent/system.h"

#include <sys/mman.h>

#include <climits>

namespace sonde::agent {

#if defined(__x86_64__)
#define SONDE_SWITCH_STACK                                                         \
  "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16;"                      \
  "mov %rsp, %rbp; .cfi_def_cfa_register %rbp; mov %rdx, %rsp; call *%rsi; leave;" \
  ".cfi_def_cfa %rsp, 8; ret;"
#else
#define SONDE_SWITCH_STACK                                                                     \
  "stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset 29, -16; .cfi_offset 30, -8;" \
  "mov x29, sp; .cfi_def_cfa_register 29; mov sp, x2; blr x1; mov sp, x29;"                    \
  "ldp x29, x30, [sp], 16; .cfi_def_cfa 31, 0; .cfi_restore 29; .cfi_restore 30; ret;"
#endif

asm(".pushsection .text; .balign 16; .globl sonde_call_on_stack; .hidden sonde_call_on_stack;"
    ".type sonde_call_on_stack, %function; sonde_call_on_stack: .cfi_startproc;" SONDE_SWITCH_STACK
    ".cfi_endproc; .size sonde_call_on_stack, . - sonde_call_on_stack; .popsection");

int64_t now_ns(clockid_t clock) {
  timespec time = {};
  sys(SYS_clock_gettime, clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

void* map_memory(size_t size) {
  const long address = sys(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address < 0) return nullptr;
  sys(SYS_madvise, address, size, MADV_NOHUGEPAGE);
  return reinterpret_cast<void*>(address);
}

void wait_while(std::atomic<uint32_t>& word, uint32_t value, int64_t timeout_ns) {
  const timespec timeout = {timeout_ns / kSecond, timeout_ns % kSecond};
  sys(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &timeout);
}

void wake_all(std::atomic<uint32_t>& word) { sys(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX); }

uint64_t set_signal_mask(uint64_t mask) {
  uint64_t old = 0;
  sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
  return old;
}

bool send_to_thread(int tid, const siginfo_t& info) {
  return sys(SYS_rt_tgsigqueueinfo, own_pid(), tid, info.si_signo, &info) == 0;
}

unwind::Registers registers_of(const ucontext_t& context) {
  unwind::Registers registers;
  const mcontext_t& saved = context.uc_mcontext;
#if defined(__x86_64__)
  for (size_t i = 0; i < unwind::kX86ContextOrder.size(); ++i) {
    unwind::set(registers, unwind::kX86ContextOrder[i], saved.gregs[i]);
  }
#else
  for (unsigned i = 0; i <= unwind::kArmLink; ++i) unwind::set(registers, i, saved.regs[i]);
  unwind::set(registers, kMachine.sp, saved.sp);
  unwind::set(registers, kMachine.pc, saved.pc);
#endif
  return registers;
}

}  // namespace sonde::agent
