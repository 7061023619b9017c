// From the records of NCCL's, RCCL's and HCCL's queues to flights.
#pragma once

#include "comm/model.h"
#include "comm/record.h"
#include "job/roster.h"

namespace sonde::comm {

// The job's rank of a process, if it is of the last attempt.
std::optional<int64_t> current_rank(const job::Roster& roster, std::string_view host, int64_t pid);

// No end of a call is on record, so one counts as open while some member has not made its like.
std::vector<Flight> flights_of(const std::vector<Record>& records, const job::Roster& roster,
                               Warnings& warnings);

}  // namespace sonde::comm
