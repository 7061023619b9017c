// This folder runs inside the job. Its signal handlers may not allocate, lock or enter the loader,
// and other preloaded libraries wrap libc's calls with locks, so the kernel is called directly.
#pragma once

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>

#include "unwind/machine.h"

namespace sonde::agent {

// Returns the result or a negated error number, and leaves errno alone.
inline long raw_syscall(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0,
                        long f = 0) {
#if defined(__x86_64__)
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  register long x5 asm("x5") = f;
  asm volatile("svc 0"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
               : "memory");
  return x0;
#endif
}

template <typename T>
long to_word(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

template <typename... Args>
long sys(long number, Args... args) {
  return raw_syscall(number, to_word(args)...);
}

inline constexpr const unwind::Machine& kMachine = unwind::kHost;

inline int own_pid() { return static_cast<int>(sys(SYS_getpid)); }
inline int own_tid() { return static_cast<int>(sys(SYS_gettid)); }

constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kSecond = 1000 * kMillisecond;

int64_t now_ns(clockid_t clock);

// Zeroed pages that cost nothing until they are written; null if there is no room.
void* map_memory(size_t size);

// Sleeps while `word` holds `value`, for at most `timeout_ns`.
void wait_while(std::atomic<uint32_t>& word, uint32_t value, int64_t timeout_ns);
void wake_all(std::atomic<uint32_t>& word);

// The kernel's form of a signal set.
constexpr uint64_t signal_bit(int signal) noexcept { return uint64_t{1} << (signal - 1); }
inline uint64_t& bits_of(sigset_t& set) { return set.__val[0]; }
inline uint64_t bits_of(const sigset_t& set) { return set.__val[0]; }

// What a handler blocks that may run at any moment. While SIGCHLD has no handler it is left out:
// blocked, it would not be dropped, but would interrupt a call in another thread.
inline std::atomic<uint64_t> handler_mask = ~uint64_t{0};

// Returns the mask that was in force.
uint64_t set_signal_mask(uint64_t mask);

// Sends `info` to a thread of this process.
bool send_to_thread(int tid, const siginfo_t& info);

unwind::Registers registers_of(const ucontext_t& context);

// The registers that matter for unwinding, at the point of the call.
[[gnu::always_inline]] inline unwind::Registers current_registers() {
  unwind::Registers registers;
#if defined(__x86_64__)
  asm volatile(
      "mov %%rbx, 24(%0); mov %%rbp, 48(%0); mov %%rsp, 56(%0); mov %%r12, 96(%0);"
      "mov %%r13, 104(%0); mov %%r14, 112(%0); mov %%r15, 120(%0);"
      "lea 0(%%rip), %%rax; mov %%rax, 128(%0)" ::"r"(registers.values.data())
      : "rax", "memory");
#else
  asm volatile(
      "stp x19, x20, [%0, 152]; stp x21, x22, [%0, 168]; stp x23, x24, [%0, 184];"
      "stp x25, x26, [%0, 200]; stp x27, x28, [%0, 216]; stp x29, x30, [%0, 232];"
      "mov x16, sp; adr x17, .; stp x16, x17, [%0, 248]" ::"r"(registers.values.data())
      : "x16", "x17", "x30", "memory");
#endif
  registers.known = kMachine.callee_saved | unwind::bit(kMachine.sp) | unwind::bit(kMachine.pc);
  return registers;
}

// Calls work(argument) on the stack whose upper end is `top`.
extern "C" void sonde_call_on_stack(void* argument, void (*work)(void*), void* top);

template <typename Work>
void call_on_stack(Work& work, void* top) {
  sonde_call_on_stack(&work, [](void* argument) { (*static_cast<Work*>(argument))(); }, top);
}

}  // namespace sonde::agent
