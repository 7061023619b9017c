#pragma once

#include "base/error.h"
#include "stacks/model.h"

namespace sonde::stacks {

// A folder can hold several files of one process: one for each exec, and one for each time that it
// was looked at. Leaves the one that tells most, and drops faults that the process outlived.
// Crashes that follow the order to end the job become a warning.
void merge_files(std::vector<Process>& processes, Warnings& warnings);

}  // namespace sonde::stacks
