// What the agent learns from the job's calls of write(): a disk that is full, the message with
// which a Fortran runtime stops, and a rank's request to MPICH's launcher to kill the job.
#pragma once

#include "agent/journal.h"

namespace sonde::agent {

void set_up_writes(char** environment);

struct FailedWrite {
  int64_t time_ns = 0;
  int32_t error = 0;  // 0 if none has failed for lack of room.
  std::array<char, 1024> path = {};
};
const FailedWrite& last_failed_write();

// Adds a Fortran runtime's message, if one has just been printed.
void write_fortran_message(Journal& journal);

}  // namespace sonde::agent
