// Draws conclusions from a summary's tables.
#pragma once

#include "trace/analyze/summary.h"

namespace sonde::trace {

// The rank that holds up the others, if one differs from the median by 5% of the time.
std::optional<Straggler> find_straggler(const std::vector<DeviceUsage>& devices);

// One sentence for each large loss of time.
std::vector<std::string> findings_of(const Summary& summary);

}  // namespace sonde::trace
