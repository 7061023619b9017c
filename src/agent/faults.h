// The latest crash signals. When a runtime's handler turns a fault into abort(), exit() or a
// second signal, the first one is still here to be recorded.
#pragma once

#include "agent/journal.h"

namespace sonde::agent {

// Returns the fault's serial number. Cheap enough for a JVM's thousands of faults a second.
uint64_t note_fault(const siginfo_t& info, const ucontext_t& context);

void note_handler_returned(uint64_t serial);

// The newest fault of this thread whose handler has not returned, though it may have jumped out.
std::optional<record::Fault> open_fault();

// The oldest such fault.
std::optional<record::Fault> first_open_fault();

void write_faults(Journal& journal);

}  // namespace sonde::agent
