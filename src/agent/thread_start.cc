#include "agent/thread_start.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <threads.h>

#include "agent/masks.h"
#include "agent/profiling.h"
#include "agent/sampling/sampler.h"
#include "agent/wrapping.h"

namespace sonde::agent {
namespace {

// The program's own handlers run here too, and some print backtraces. Untouched pages are free.
constexpr size_t kStackSize = size_t{512} << 10;
constexpr size_t kGuardSize = size_t{64} << 10;

using Routine = void* (*)(void*);

// A mapping of a guard, then the stack, then what the thread is to run.
struct SignalStack {
  std::array<uint8_t, kGuardSize> guard;
  std::array<uint8_t, kStackSize - 64> stack;
  Routine routine;
  void* argument;
  uint64_t hidden_signals;
};

Next<int(pthread_t*, const pthread_attr_t*, Routine, void*)> next_pthread_create("pthread_create");
Next<int(thrd_t*, thrd_start_t, void*)> next_thrd_create("thrd_create");
Next<int(const stack_t*, stack_t*)> next_sigaltstack("sigaltstack");
pthread_key_t key;

[[gnu::tls_model("initial-exec")]] thread_local SignalStack* own_stack = nullptr;
// The program's alternate stack, while the agent's stands in for it.
[[gnu::tls_model("initial-exec")]] thread_local stack_t replaced_stack = {};

// Spares short-lived threads the system calls.
std::array<std::atomic<SignalStack*>, 8> spares;

// Under 'ulimit -v', the stacks get a small part of the address space, and further threads none.
std::atomic<int64_t> stacks_left;

void limit_stacks() {
  rlimit limit = {RLIM_INFINITY};
  sys(SYS_prlimit64, 0, RLIMIT_AS, nullptr, &limit);
  stacks_left = static_cast<int64_t>(limit.rlim_cur / 64 / sizeof(SignalStack)) + 1;
}

SignalStack* take_stack() {
  for (auto& spare : spares) {
    if (SignalStack* stack = spare.exchange(nullptr)) return stack;
  }
  void* address = --stacks_left >= 0 ? map_memory(sizeof(SignalStack)) : nullptr;
  if (address == nullptr) ++stacks_left;
  if (address != nullptr) sys(SYS_mprotect, address, kGuardSize, PROT_NONE);
  return static_cast<SignalStack*>(address);
}

void give_back(SignalStack* stack) {
  for (auto& spare : spares) {
    SignalStack* empty = nullptr;
    if (spare.compare_exchange_strong(empty, stack)) return;
  }
  sys(SYS_munmap, stack, sizeof *stack);
  ++stacks_left;
}

stack_t current_stack() {
  stack_t current = {};
  sys(SYS_sigaltstack, nullptr, &current);
  return current;
}

[[gnu::noinline]] void install(SignalStack* stack) {
  own_stack = stack;
  const stack_t ours = {stack->stack.data(), 0, stack->stack.size()};
  if ((current_stack().ss_flags & SS_DISABLE) != 0) sys(SYS_sigaltstack, &ours, nullptr);
}

// The kernel's frame for a signal has outgrown the MINSIGSTKSZ that programs were built with.
size_t least_stack_size() {
  constexpr unsigned long kMinimumSize = 51;  // AT_MINSIGSTKSZ
  return std::max<size_t>(getauxval(kMinimumSize), 4096) + 4000;
}

void at_thread_exit(void* value) {
  remove_own_thread();
  own_stack = nullptr;
  auto* stack = static_cast<SignalStack*>(value);
  const stack_t none = {nullptr, SS_DISABLE, 0};
  if (current_stack().ss_sp != stack->stack.data() || sys(SYS_sigaltstack, &none, nullptr) == 0) {
    give_back(stack);
  }
}

// Ends in a tail call, so that the agent is on no thread's stack.
void* start_thread(void* value) {
  auto* stack = static_cast<SignalStack*>(value);
  inherit_hidden_signals(stack->hidden_signals);
  install(stack);
  pthread_setspecific(key, stack);
  if (is_profiling()) add_own_thread();
  return stack->routine(stack->argument);
}

// `create(routine, argument)` makes the thread and returns 0 if it did.
template <typename Create>
int create_thread(Routine routine, void* argument, const Create& create) {
  SignalStack* stack = is_active ? take_stack() : nullptr;
  if (stack == nullptr) return create(routine, argument);
  stack->routine = routine;
  stack->argument = argument;
  stack->hidden_signals = hidden_signals();
  const int result = create(start_thread, stack);
  if (result != 0) give_back(stack);
  return result;
}

// C11's routines return an int, which both machines leave in the same register as a pointer.
template <typename To, typename From>
To recast(From routine) {
  return reinterpret_cast<To>(reinterpret_cast<void*>(routine));
}

}  // namespace

void set_up_threads() {
  next_sigaltstack.get();
  limit_stacks();
  pthread_key_create(&key, at_thread_exit);
  if (SignalStack* stack = take_stack()) install(stack);
}

// A stack that no signal fits on is harmless only as long as none comes, and the agent's do.
SONDE_EXPORT int sigaltstack(const stack_t* wanted, stack_t* old) noexcept {
  const stack_t asked = wanted != nullptr ? *wanted : stack_t();
  const int result = next_sigaltstack.get()(wanted, old);
  if (result != 0 || own_stack == nullptr) return result;
  if (old != nullptr && replaced_stack.ss_sp != nullptr && old->ss_sp == own_stack->stack.data())
    *old = {replaced_stack.ss_sp, old->ss_flags, replaced_stack.ss_size};
  if (wanted == nullptr) return 0;
  const bool is_tiny = (asked.ss_flags & SS_DISABLE) == 0 && asked.ss_size < least_stack_size();
  replaced_stack = is_tiny ? asked : stack_t();
  const stack_t ours = {own_stack->stack.data(), asked.ss_flags, own_stack->stack.size()};
  if (is_tiny) sys(SYS_sigaltstack, &ours, nullptr);
  return 0;
}

SONDE_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                Routine routine, void* argument) noexcept {
  return create_thread(routine, argument, [&](Routine start, void* value) {
    return next_pthread_create.get()(thread, attributes, start, value);
  });
}

SONDE_EXPORT int thrd_create(thrd_t* thread, thrd_start_t routine, void* argument) {
  return create_thread(recast<Routine>(routine), argument, [&](Routine start, void* value) {
    return next_thrd_create.get()(thread, recast<thrd_start_t>(start), value);
  });
}

}  // namespace sonde::agent
