// What the records of a job's processes tell the verdict.
#pragma once

#include "stacks/analyze/analysis.h"

namespace sonde::stacks {

using job::Finding;
using job::Kind;

std::vector<Finding> findings_of(const Analysis& analysis);

// The thread that a finding is about, and its process; both null if there is none.
std::pair<const Process*, const Thread*> stack_of(const Analysis& analysis, const Finding& finding);

// Whether any of these is a `sonde run` whose job may still run.
bool may_be_running(std::span<const Process> processes);

// The parts of findings_of: what each `sonde run` saw, how processes and their helpers ended, which
// values differ between ranks, where members are, and which mutexes can never be taken.
void add_job_states(const Analysis& analysis, std::vector<Finding>& findings);
void add_ends(const Analysis& analysis, std::vector<Finding>& findings);
void add_helpers(const Analysis& analysis, std::vector<Finding>& findings);
void add_differences(const Analysis& analysis, std::vector<Finding>& findings);
void add_positions(const Analysis& analysis, std::vector<Finding>& findings);
std::optional<Finding> find_deadlock(const Process& process);

// With the process as its subject, and the time and source of its record.
Finding finding_about(const Process& process, Kind kind, const Thread* thread = nullptr);

}  // namespace sonde::stacks
