// Writes snapshots of this process, one at a time. Callers have every signal blocked.
#pragma once

#include "agent/system.h"

namespace sonde::agent {

// Runs `work` with the capture lock, unless another thread has that.
void try_exclusively(void (*work)());

// The same, but it waits for the lock, and blocks all signals itself.
void call_exclusively(void (*work)());

// Records all threads. The others stay held, so that none can exit before this one has died, and
// a second crash waits here for that death.
void capture_crash(const ucontext_t& context, int signal, uint64_t serial);

// Records the fault and whatever can be told of the other threads without disturbing them.
void capture_handover(const ucontext_t& context, int signal, uint64_t serial);
void record_recovery(const ucontext_t& context, uint64_t serial);

// Both record all threads and let them go on.
void capture_on_request(const ucontext_t& context, uint32_t ticket);
// False if it was not worth recording.
bool capture_termination(const ucontext_t& context, int sender);

// Whether abort() raised the signal that interrupted `context`.
bool is_in_abort(const ucontext_t& context);

// A failing exit of a rank, or of the first process, is recorded with its stack. If a crash handler
// exits, all threads are.
void record_exit(int status);

}  // namespace sonde::agent
