// How long each rank waited in communication, and how the job's steps went, over time.
#pragma once

#include "comm/model.h"
#include "comm/read/records.h"
#include "comm/sites.h"
#include "job/timing.h"

namespace sonde::comm {

job::Timing timing_of(const Records& records, const std::vector<Flight>& flights,
                      const job::Roster& roster, SiteResolver& sites);

// By rank; a job without ranks has -1.
std::map<int64_t, job::Pulse> pulses_of(const Records& records, const job::Roster& roster,
                                        int64_t now_ns);

// Whether its steps, or with `any_call` its calls, have gone up within that time of its own clock.
bool has_progressed(const Record& record, int64_t begin_ns, int64_t end_ns, bool any_call);

}  // namespace sonde::comm
