#pragma once

#include "stacks/model.h"

namespace sonde::stacks {

// A folder can hold several files of one process: one for each exec, and one for each time that it
// was looked at. Leaves the one that tells most, and drops faults that the process outlived.
void keep_latest(std::vector<Process>& processes);

}  // namespace sonde::stacks
