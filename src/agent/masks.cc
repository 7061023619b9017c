#include "agent/masks.h"

#include "agent/wrapping.h"
#include "record/request.h"

namespace sonde::agent {
namespace {

// abort() unblocks SIGABRT by itself.
constexpr uint64_t kKeptOpen = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) |
                               signal_bit(SIGILL) | signal_bit(SIGTRAP) |
                               signal_bit(record::kRequestSignal);

// A signal that nobody blocks except by blocking everything. The kernel restores masks unseen, at
// siglongjmp and when a handler returns; `hidden` counts only while this one is really blocked.
constexpr uint64_t kWitness = signal_bit(58);

[[gnu::tls_model("initial-exec")]] thread_local uint64_t hidden = 0;

using SetMask = int(int, const sigset_t*, sigset_t*);
Next<SetMask> next_sigprocmask("sigprocmask");
Next<SetMask> next_pthread_sigmask("pthread_sigmask");

int change_mask(Next<SetMask>& next, int how, const sigset_t* set, sigset_t* old) {
  if (!is_active) return next.get()(how, set, old);
  const uint64_t asked = set != nullptr ? bits_of(*set) : 0;
  const uint64_t to_hide = how != SIG_UNBLOCK && (asked & kWitness) != 0 ? asked & kKeptOpen : 0;
  sigset_t real = {};
  sigset_t before = {};
  bits_of(real) = asked & ~to_hide;
  const int result = next.get()(how, set != nullptr ? &real : nullptr, &before);
  if (result != 0) return result;
  const uint64_t was_hidden = (bits_of(before) & kWitness) != 0 ? hidden : 0;
  if (old != nullptr) bits_of(*old) = bits_of(before) | was_hidden;
  if (set == nullptr) return 0;
  if (how == SIG_UNBLOCK) {
    hidden = was_hidden & ~asked;
  } else {
    hidden = to_hide | (how == SIG_BLOCK ? was_hidden : 0);
  }
  return 0;
}

Next<int(const sigset_t*, int*)> next_sigwait("sigwait");
Next<int(const sigset_t*, siginfo_t*)> next_sigwaitinfo("sigwaitinfo");
Next<int(const sigset_t*, siginfo_t*, const timespec*)> next_sigtimedwait("sigtimedwait");
Next<int(int, const sigset_t*, int)> next_signalfd("signalfd");

// A program that takes all signals from the kernel must not be handed the agent's.
const sigset_t* without_request(const sigset_t* set) {
  [[gnu::tls_model("initial-exec")]] static thread_local sigset_t copy;
  if (!is_active || (bits_of(*set) & kWitness) == 0) return set;
  bits_of(copy) = bits_of(*set) & ~signal_bit(record::kRequestSignal);
  return &copy;
}

}  // namespace

void set_up_masks() {
  next_sigprocmask.get();
  next_pthread_sigmask.get();
}

bool seems_blocked(int signal, const ucontext_t& context) {
  return (bits_of(context.uc_sigmask) & kWitness) != 0 && (hidden & signal_bit(signal)) != 0;
}

uint64_t hidden_signals() { return hidden; }

void inherit_hidden_signals(uint64_t inherited) { hidden = inherited; }

SONDE_EXPORT int sigprocmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  return change_mask(next_sigprocmask, how, set, old);
}

SONDE_EXPORT int pthread_sigmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  return change_mask(next_pthread_sigmask, how, set, old);
}

SONDE_EXPORT int sigwait(const sigset_t* set, int* signal) {
  return next_sigwait.get()(without_request(set), signal);
}

SONDE_EXPORT int sigwaitinfo(const sigset_t* set, siginfo_t* info) {
  return next_sigwaitinfo.get()(without_request(set), info);
}

SONDE_EXPORT int sigtimedwait(const sigset_t* set, siginfo_t* info, const timespec* timeout) {
  return next_sigtimedwait.get()(without_request(set), info, timeout);
}

SONDE_EXPORT int signalfd(int fd, const sigset_t* set, int flags) noexcept {
  return next_signalfd.get()(fd, without_request(set), flags);
}

}  // namespace sonde::agent
