// Stacks, with their variables, as the page draws them.
#pragma once

#include "base/json_fwd.h"
#include "stacks/model.h"

namespace sonde::serve {

Json frame_json(const stacks::Process& process, const stacks::Frame& frame,
                const stacks::Level& level);
Json thread_json(const stacks::Process& process, const stacks::Thread& thread);

// Who it is, and no thread.
Json process_json(const stacks::Process& process);
// With its exceptions' tracebacks and its threads, the most telling first.
Json process_json(const stacks::Process& process, const stacks::Thread* telling);

}  // namespace sonde::serve
