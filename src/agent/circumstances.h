// The limits and the machine under which a process fails.
#pragma once

#include "agent/journal.h"

namespace sonde::agent {

// `illegal_pc` is where a SIGILL struck, or 0. For the holder of the capture lock.
void write_circumstances(Journal& journal, uint64_t illegal_pc);

}  // namespace sonde::agent
