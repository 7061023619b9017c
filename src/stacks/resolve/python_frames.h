#pragma once

#include "stacks/model.h"

namespace sonde::stacks {

// Puts each thread's Python frames among its native ones, which must be resolved, in call order.
void weave_python_frames(Process& process, bool keep_interpreter);

// Spares the resolver the frames that weaving will hide. An interpreter with debug information
// would take most of its time.
void skip_interpreter(Process& process);

// Why a process's Python frames are missing; empty if they are not.
std::string python_warning(const Process& process);

}  // namespace sonde::stacks
