// A signal ends a sleep or a poll with EINTR, despite SA_RESTART. For the agent's own signals, the
// program must not see that. Callers have every signal blocked.
#pragma once

#include "agent/system.h"
#include "record/request.h"

namespace sonde::agent {

// Where the program is: `context`, unless that is inside an earlier handler's resume_call().
const ucontext_t& program_context(const ucontext_t& context);

// The last thing that a handler does. If its signal ended a call, the call goes on: either when
// the handler returns, or in here, and this then returns when the call does.
void resume_call(ucontext_t& context, const record::CallHint& hint);

}  // namespace sonde::agent
