// A signal ends a sleep or a poll with EINTR, despite SA_RESTART. For the agent's own signals, the
// program must not see that. Callers have every signal blocked.
#pragma once

#include <optional>

#include "agent/system.h"
#include "record/request.h"

namespace sonde::agent {

// The signals that are not the program's.
inline std::atomic<uint64_t> own_signals = signal_bit(record::kRequestSignal);

// Where the program is: `context`, unless that is inside an earlier handler's resume_call().
const ucontext_t& program_context(const ucontext_t& context);

// The last thing that a handler does. If its signal ended a call, the call goes on: either when
// the handler returns, or in here, and this then returns when the call does.
void resume_call(ucontext_t& context, const record::CallHint& hint);

// Whether a signal that can come at any moment is safe here: on x86-64, with a libc that loads
// each call's number right before making it.
bool can_resume_without_hint();

// What is left to do of a call in which a signal found the thread blocked.
struct Remainder {
  BlockedCall call;
  long done = 0;               // Bytes that it has moved already.
  bool is_rewound = false;     // The kernel has set the thread to make it again.
  bool bears_signals = false;  // More of them would neither shorten nor prolong it.
};
std::optional<Remainder> find_remainder(const ucontext_t& context);

// Makes the rest of the call inside the handler, and returns its result, which the program gets.
long finish_here(ucontext_t& context, const Remainder& remainder);

// Whether this signal has interrupted an earlier handler's wait, and whether that can go on so.
bool is_in_wait(const ucontext_t& context);
bool wait_bears_signals(const ucontext_t& context);

}  // namespace sonde::agent
