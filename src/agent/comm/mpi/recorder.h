// Records one MPI call around the real one.
#pragma once

#include "agent/comm/mpi/sites.h"

namespace sonde::agent::comm {

enum Number : uint16_t {
#define CALL(name, action, arguments) k##name,
#include "record/mpi_calls.def"
#undef CALL
};

// No recorded call has more.
using Arguments = std::array<Word, 12>;

int record_call(uint16_t call, const NextCall::Target& target, Caller caller, Arguments& arguments);

}  // namespace sonde::agent::comm
