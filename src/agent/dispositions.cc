#include "agent/dispositions.h"

#include <pthread.h>

#include "agent/python_ends.h"
#include "agent/wrapping.h"
#include "record/request.h"

namespace sonde::agent {
namespace {

std::atomic<uint64_t> managed = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) |
                                signal_bit(SIGILL) | signal_bit(SIGABRT) | signal_bit(SIGTRAP) |
                                signal_bit(record::kRequestSignal);

// The flags that the kernel's action has in the agent's own way.
constexpr std::array<unsigned, 4> kOwnFlags = {SA_SIGINFO, SA_ONSTACK, SA_RESETHAND, SA_RESTART};

using SimpleHandler = void (*)(int);
using SetHandler = SimpleHandler(int, SimpleHandler);

Next<int(int, const struct sigaction*, struct sigaction*)> next_sigaction("sigaction");
Next<SetHandler> next_signal("signal");
Next<SetHandler> next_sysv_signal("__sysv_signal");

std::array<std::atomic<Disposition>, 65> dispositions;
Handler* front_handler = nullptr;

// A vfork child shares the table but has dispositions of its own.
int table_owner = 0;

bool is_managed(int signal) {
  return is_active && signal >= 1 && signal <= 64 && (managed & signal_bit(signal)) != 0;
}

struct sigaction in_front_of(int signal, struct sigaction action) {
  // Children inherit an ignored signal through exec, so it has to be really ignored.
  if (action.sa_handler == SIG_IGN) return action;
  if (signal == record::kRequestSignal) action.sa_flags |= SA_RESTART;
  if (signal == record::kRequestSignal && action.sa_handler == SIG_DFL) {
    bits_of(action.sa_mask) = handler_mask;
  }
  action.sa_sigaction = front_handler;
  action.sa_flags = static_cast<int>((action.sa_flags | SA_SIGINFO | SA_ONSTACK) & ~SA_RESETHAND);
  return action;
}

int change_action(int signal, const struct sigaction* action, struct sigaction* old) {
  Disposition previous = dispositions[signal];
  struct sigaction installed = {};
  if (action != nullptr) installed = *action;
  if (action != nullptr && action->sa_sigaction != front_handler && owns_memory()) {
    if (action->sa_handler != SIG_IGN)
      previous = dispositions[signal].exchange(Disposition(*action));
    installed = in_front_of(signal, *action);
  }
  const int result = next_sigaction.get()(signal, action != nullptr ? &installed : nullptr, old);
  if (result == 0 && old != nullptr && old->sa_sigaction == front_handler) {
    previous.disguise(*old);
    if (previous.is_default() && signal == record::kRequestSignal) bits_of(old->sa_mask) = 0;
  }
  return result;
}

void take_over(int signal) {
  struct sigaction current = {};
  if (is_managed(signal) && next_sigaction.get()(signal, nullptr, &current) == 0) {
    change_action(signal, &current, nullptr);
  }
}

void note_handler(int signal, SimpleHandler handler) {
  if (signal != SIGCHLD || handler == SIG_DFL || handler == SIG_IGN || !is_active) return;
  handler_mask = ~uint64_t{0};
  struct sigaction action = {};
  if (next_sigaction.get()(record::kRequestSignal, nullptr, &action) != 0 ||
      action.sa_sigaction != front_handler)
    return;
  bits_of(action.sa_mask) |= signal_bit(SIGCHLD);
  next_sigaction.get()(record::kRequestSignal, &action, nullptr);
}

SimpleHandler change_handler(Next<SetHandler>& next, int signal, SimpleHandler handler,
                             unsigned flags) {
  note_handler(signal, handler);
  if (!is_managed(signal) || handler == SIG_ERR) return next.get()(signal, handler);
  struct sigaction action = {};
  struct sigaction old = {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  if ((flags & SA_NODEFER) == 0) bits_of(action.sa_mask) = signal_bit(signal);
  return change_action(signal, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

}  // namespace

Disposition::Disposition(const struct sigaction& action)
    : word_(reinterpret_cast<uint64_t>(action.sa_handler)) {
  for (size_t i = 0; i < kOwnFlags.size(); ++i) {
    if ((action.sa_flags & kOwnFlags[i]) != 0) word_ |= unwind::bit(56 + i);
  }
}

unsigned Disposition::flags() const {
  unsigned flags = 0;
  for (size_t i = 0; i < kOwnFlags.size(); ++i) {
    if ((word_ & unwind::bit(56 + i)) != 0) flags |= kOwnFlags[i];
  }
  return flags;
}

// The kernel, too, passes three arguments to a handler that takes one.
void Disposition::call(siginfo_t* info, void* context) const {
  reinterpret_cast<Handler*>(handler())(info->si_signo, info, context);
}

void Disposition::disguise(struct sigaction& action) const {
  action.sa_sigaction = reinterpret_cast<Handler*>(handler());
  unsigned shown = action.sa_flags;
  for (const unsigned flag : kOwnFlags) shown &= ~flag;
  action.sa_flags = static_cast<int>(shown | flags());
}

void take_over_signals(Handler* handler) {
  front_handler = handler;
  handler_mask = ~signal_bit(SIGCHLD);
  table_owner = own_pid();
  pthread_atfork(nullptr, nullptr, [] { table_owner = own_pid(); });
  next_signal.get();
  next_sysv_signal.get();
  for (int signal = 1; signal <= 64; ++signal) take_over(signal);
}

void take_over_termination() {
  if ((managed.fetch_or(signal_bit(SIGTERM)) & signal_bit(SIGTERM)) == 0) take_over(SIGTERM);
}

bool owns_memory() { return is_active && own_pid() == table_owner; }

Disposition disposition_of(int signal) { return dispositions[signal]; }

void reset_disposition(int signal) { dispositions[signal] = Disposition(); }

SONDE_EXPORT int sigaction(int signal, const struct sigaction* action,
                           struct sigaction* old) noexcept {
  if (action != nullptr) note_handler(signal, action->sa_handler);
  if (action != nullptr && is_active) note_python_signal_change(signal);
  return is_managed(signal) ? change_action(signal, action, old)
                            : next_sigaction.get()(signal, action, old);
}

SONDE_EXPORT SimpleHandler signal(int number, SimpleHandler handler) noexcept {
  return change_handler(next_signal, number, handler, SA_RESTART);
}

// What signal() compiles to in strict ISO C.
SONDE_EXPORT SimpleHandler __sysv_signal(int number, SimpleHandler handler) noexcept {
  return change_handler(next_sysv_signal, number, handler, SA_RESETHAND | SA_NODEFER);
}

}  // namespace sonde::agent
