// What ends a search: the limit that was hit, the disk that was full, the instruction that was
// refused. Each gives a message without a key if nothing is known.
#pragma once

#include "job/message.h"
#include "stacks/failure.h"

namespace sonde::stacks {

job::Message explain_stack_size(const Process& process, const Thread& thread);
job::Message explain_instruction(const Process& process);

// If an allocation has failed: what refused it.
job::Message explain_lack_of_memory(const Process& process);

job::Message explain_failed_write(const Process& process);

// The arguments "memory" and "disk" of a finding on the process's end.
std::vector<job::Argument> circumstance_arguments(const Process& process);

}  // namespace sonde::stacks
