// The stacks of failing exits and of exceptions, and what they say.
#pragma once

#include "stacks/analyze/findings.h"

namespace sonde::stacks {

// A process may record several on its way out. Keeps the one of each that tells most.
void keep_telling_exits(std::vector<Process>& exits);

// A finding on `process` from the stack of its exit. It is of kind `exited` and without a site if
// that tells no more than the status does.
Finding exit_finding(const Process& process, const Process& exit);

// Whether it has come from the loop of a multiprocessing.Process.
bool is_workers_failure(const Process& exit);

}  // namespace sonde::stacks
