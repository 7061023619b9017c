#pragma once

#include "base/archive.h"
#include "comm/model.h"
#include "comm/record.h"
#include "job/roster.h"

namespace sonde::comm {

// One flight for each rank of the last attempt, from the dumps that sonde has had PyTorch make and
// from the records of queues. What cannot be read adds to `errors`.
std::vector<Flight> read_own_flights(const std::vector<File>& dumps,
                                     const std::vector<Record>& queues, const job::Roster& roster,
                                     std::vector<std::string>& errors, Warnings& warnings);

}  // namespace sonde::comm
