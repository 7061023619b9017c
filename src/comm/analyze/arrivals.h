#pragma once

#include "comm/model.h"
#include "job/roster.h"
#include "job/timing.h"

namespace sonde::comm {

// A rank waits in a collective from when it joins until the last member does. That holds only for
// Gloo: on a device, a host may be far ahead of its work.
job::Timing timing_of_arrivals(const std::vector<Flight>& flights, const job::Roster& roster);

}  // namespace sonde::comm
