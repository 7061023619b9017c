// What the stacks of a job say when they are taken together.
#pragma once

#include "stacks/model.h"

namespace sonde::stacks {

// Processes that crashed at the same place.
struct Group {
  std::vector<size_t> members;  // Indexes of processes, the earliest first.
};

struct Suspect {
  size_t process = 0;
  std::string why;
};

struct Analysis {
  std::vector<Process> processes;  // Those that crashed come first, the earliest first.
  std::vector<Process> launchers;  // Each `sonde run` of the job.
  std::vector<Group> groups;
  std::vector<Suspect> suspects;  // The likeliest first.
};

// The frames must be resolved.
Analysis analyze(std::vector<Process> processes);

// What tells a frame from others in any process: its place in the source, or in its module.
std::string frame_key(const Process& process, const Frame& frame);

// "rank 3 (solver, pid 4711 on node07)", with as much of that as is known.
std::string describe(const Process& process);

}  // namespace sonde::stacks
