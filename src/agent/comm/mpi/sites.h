// The places in the job's code that call MPI.
#pragma once

#include "agent/comm/arena.h"
#include "agent/comm/mpi/library.h"

namespace sonde::agent::comm {

struct Caller {
  Word address = 0;  // To return to.
  Word stack = 0;    // Its stack pointer at the call.
};

// Null if the record is full. A caller in Fortran's bindings stands for the code that called those.
format::Site* site_of(Caller caller, uint16_t call, uint64_t bytes);

}  // namespace sonde::agent::comm
