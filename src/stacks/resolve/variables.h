// Turns the registers and memory that snapshots have kept into variables.
#pragma once

#include "stacks/resolve/resolver.h"

namespace sonde::stacks {

// The frames must be resolved, and not yet woven with Python's.
void read_variables(std::span<Process> processes, Resolver& resolver);

}  // namespace sonde::stacks
