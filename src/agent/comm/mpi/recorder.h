// Records one MPI call around the real one.
#pragma once

#include "agent/comm/mpi/sites.h"

namespace sonde::agent::comm {

// No recorded call has more.
using Arguments = std::array<Word, 12>;

int record_call(uint16_t call, const NextCall::Target& target, Caller caller, Arguments& arguments);

}  // namespace sonde::agent::comm
