// Each of these adds suspects, and notes, to an analysis whose members are known.
#pragma once

#include "stacks/analyze/analysis.h"

namespace sonde::stacks {

// Members that are dead, stopped, silent or stuck in the kernel.
void blame_absent(Analysis& analysis, bool expects_every_rank);

// Cycles of mutex owners, and mutexes whose owner has gone.
void blame_deadlocks(Analysis& analysis);

// Members that are not where the others wait for them.
void blame_strays(Analysis& analysis);

}  // namespace sonde::stacks
