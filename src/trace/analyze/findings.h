#pragma once

#include "job/roster.h"
#include "trace/read/recording.h"

namespace sonde::trace {

// The kernels of a recording that have no end.
std::vector<job::Finding> findings_of(const Recording& recording, const job::Roster& roster);

}  // namespace sonde::trace
