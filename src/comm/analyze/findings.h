#pragma once

#include <span>

#include "comm/model.h"

namespace sonde::comm {

// Compares the ranks' dumps in each process group: who waits for whom, and what the others lack.
std::vector<job::Finding> findings_of(std::span<const Flight> flights);

}  // namespace sonde::comm
