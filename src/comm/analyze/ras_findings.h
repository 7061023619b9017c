#pragma once

#include "comm/read/ras.h"
#include "job/roster.h"

namespace sonde::comm {

std::vector<job::Finding> findings_of(const RasStatus& status, const job::Roster& roster);

}  // namespace sonde::comm
