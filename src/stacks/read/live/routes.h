// The ways to one snapshot of a live process. Each appends it to `out` and returns nothing, or
// returns why it cannot.
#pragma once

#include <optional>

#include "record/writer.h"
#include "stacks/read/live/process_table.h"
#include "unwind/value_recorder.h"

namespace sonde::stacks {

std::optional<std::string> snapshot_by_ptrace(std::vector<Task> tasks, bool wakes_sleepers,
                                              unwind::ValueBudget budget, record::Writer& out);

// The run folder of the agent in a process; empty if there is no agent to ask. `hint` serves where
// the program has overwritten its environment.
std::string agent_folder(int pid, const std::string& hint);

std::optional<std::string> snapshot_by_agent(int pid, const std::string& folder,
                                             const std::vector<Task>& tasks, bool takes_values,
                                             record::Writer& out);

// Only what the kernel tells of each thread. This one cannot fail.
void snapshot_of_states(const std::vector<Task>& tasks, record::Writer& out);

}  // namespace sonde::stacks
