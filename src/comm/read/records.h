#pragma once

#include "base/archive.h"
#include "comm/record.h"
#include "job/roster.h"

namespace sonde::comm {

struct Records {
  std::vector<Record> mpi;  // Sorted by rank, and then by their start.
  std::vector<Record> queues;
};

// What cannot be read adds to `errors`. A record of an
// unknown MPI gives only a warning.
Records read_records(const std::vector<File>& files, std::vector<std::string>& errors,
                     Warnings& warnings);

// Those of the last MPI job among them, by rank; null for a rank that has none. Empty if several
// jobs ran at once, since their ranks cannot be told apart.
std::vector<const Record*> last_job(const std::vector<Record>& records, const job::Roster& roster,
                                    Warnings& warnings);

}  // namespace sonde::comm
