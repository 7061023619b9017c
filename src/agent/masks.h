// Service threads often block every signal. The kernel would then kill the process at a fault
// without calling any handler, and the thread could not be asked for its stack. So when a program
// blocks everything, the fault signals and the request signal stay open and only seem blocked.
#pragma once

#include "agent/system.h"

namespace sonde::agent {

void set_up_masks();

// Whether the program believes `signal` to be blocked in the interrupted thread.
bool seems_blocked(int signal, const ucontext_t& context);

// A new thread inherits its creator's beliefs along with its mask.
uint64_t hidden_signals();
void inherit_hidden_signals(uint64_t inherited);

}  // namespace sonde::agent
