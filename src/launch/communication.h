// Brings the records of a job's communication up to date, before they are read.
#pragma once

#include <vector>

namespace sonde::launch {

// Writes these processes' mapped records out, so that other hosts see them.
void publish_records(const std::vector<int>& pids);

// Has those that use PyTorch's process groups dump their flight recorders, and waits a while.
void ask_for_flights(const std::vector<int>& pids);

}  // namespace sonde::launch
