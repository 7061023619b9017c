// What the stacks of a job say when they are taken together.
#pragma once

#include "base/error.h"
#include "job/roster.h"
#include "stacks/analyze/tree.h"

namespace sonde::stacks {

// Processes that crashed at the same place.
struct Group {
  std::vector<size_t> members;  // Indexes of processes, the earliest first.
};

// Members that are alive and at the same place.
struct Place {
  std::vector<size_t> members;
  Activity activity = Activity::unknown;  // That of most of them.
};

// Its parts point into each other, so it can be moved but not copied.
struct Analysis {
  Analysis() = default;
  Analysis(Analysis&&) = default;
  Analysis& operator=(Analysis&&) = default;

  job::Roster roster;
  std::vector<Process> processes;    // Those that crashed come first, the earliest first.
  std::vector<Process> supervisors;  // Each `sonde run` of the job.
  // Moments of processes. An exit has one thread, and each process has at most one exit.
  std::vector<Process> exits;
  std::vector<Process> failed_threads;
  std::vector<Process> near_limit;  // As memory ran out.
  std::vector<Process> launches;    // Of kernels that findings name, with the host's stack.
  std::vector<Group> groups;

  // All empty unless some process was seen alive.
  std::vector<Member> members;
  std::vector<Place> places;  // The largest first.
  Tree tree;
};

struct AnalysisOptions {
  bool interpreter_frames = false;
  bool reads_values = true;
  bool merges_stacks = true;       // A verdict alone needs no tree.
  bool whole_stacks = false;       // Also merge what is inside a wait.
  bool expects_every_rank = true;  // Otherwise the user chose some, and the rest are not missing.
};

// The frames must be resolved.
Analysis analyze(std::vector<Process> processes, const AnalysisOptions& options = {});

// What kept stacks, or their Python frames, from being read.
void add_warnings(const Analysis& analysis, Warnings& warnings);

// "ranks 0-2,4", or "pids 70,72" where there are no ranks.
std::string members_text(const Analysis& analysis, const std::vector<size_t>& members);

}  // namespace sonde::stacks
