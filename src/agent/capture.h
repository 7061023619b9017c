// Writes snapshots of this process, one at a time. Callers have every signal blocked.
#pragma once

#include "agent/system.h"
#include "record/failure.h"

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

// The stack of a failing exit, before the program's exit handlers have changed its data. Only the
// first call counts.
void record_failing_exit(int status);

// The status, and the stack if that is still missing. If a crash handler exits, all threads are
// recorded.
void record_exit(int status);

// For a runtime that ends the process without exit().
void record_last_words(const record::LastWords& words, std::string_view text);

void record_python_end(record::Reason reason, uint64_t exception, int32_t status,
                       std::string_view words);

}  // namespace sonde::agent
