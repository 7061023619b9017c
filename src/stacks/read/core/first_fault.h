// A runtime's handler prints its backtrace and raises the signal again, so that the core says only
// that it was sent. The kernel's frame for the first one is still on the stack.
#pragma once

#include "stacks/read/core/core_space.h"

namespace sonde::stacks {

// Absent if `last` is a fault itself, or none is found.
std::optional<record::Fault> find_first_fault(CoreSpace& space, const unwind::Machine& machine,
                                              const record::Fault& last);

}  // namespace sonde::stacks
