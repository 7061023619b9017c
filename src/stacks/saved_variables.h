// The variables files of a run folder. They keep what was read with the binaries and sources of the
// run, which may since have been changed.
#pragma once

#include "base/archive.h"
#include "stacks/analyze/analysis.h"

namespace sonde::stacks {

// The content of one; empty if there is nothing to save. Of a large job, only those that failed
// and the first few hundred others are saved.
std::string save_variables(const Analysis& analysis);

// Gives the processes that it is of their variables. Damage costs what follows it.
void restore_variables(const std::string& path, Bytes content, std::span<Process> processes,
                       Warnings& warnings);

}  // namespace sonde::stacks
