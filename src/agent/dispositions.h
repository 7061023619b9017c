// Keeps the agent's handler in the kernel while the program sees and sets its own.
#pragma once

#include "agent/system.h"

namespace sonde::agent {

// What the program has asked for. The signal mask and the other flags are in the kernel's action.
class Disposition {
 public:
  Disposition() = default;
  explicit Disposition(const struct sigaction& action);

  bool is_default() const { return handler() == 0; }
  bool is_one_shot() const { return (flags() & SA_RESETHAND) != 0; }
  void call(siginfo_t* info, void* context) const;

  // Turns the kernel's action into the one that the program believes to be there.
  void disguise(struct sigaction& action) const;

 private:
  uint64_t handler() const { return word_ << 8 >> 8; }
  unsigned flags() const;

  // One word, so that a signal handler reads it whole: flags above, the address below.
  uint64_t word_ = 0;
};

using Handler = void(int, siginfo_t*, void*);

// Puts `handler` in front of whatever handles the crash signals and the request signal.
void take_over_signals(Handler* handler);
// The same for SIGTERM, from now on.
void take_over_termination();

// Whether the agent is active here, and this is no vfork child, which borrows its parent's memory.
bool owns_memory();

Disposition disposition_of(int signal);
void reset_disposition(int signal);

}  // namespace sonde::agent
