#pragma once

#include "job/roster.h"
#include "stacks/model.h"

namespace sonde::stacks {

// Makes the job's roster, and gives each process its rank and attempt from it.
job::Roster enrol(std::vector<Process>& processes);

}  // namespace sonde::stacks
