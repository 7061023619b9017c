#pragma once

#include <string>

namespace sonde::launch {

// Asks NCCL's RAS twice for its status, and keeps the answers in the run folder. Does nothing
// unless this job's processes are the only ones that listen at its address, so no other job is
// asked.
void ask_ras(const std::string& folder);

}  // namespace sonde::launch
