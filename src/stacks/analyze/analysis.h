// What the stacks of a job say when they are taken together.
#pragma once

#include "base/error.h"
#include "stacks/analyze/tree.h"
#include "stacks/flight/flight.h"

namespace sonde::stacks {

struct Inputs {
  std::vector<Process> processes;
  std::vector<Flight> flights;
  std::vector<std::string> errors;  // One for each path that gave nothing.
};

// Processes that crashed at the same place.
struct Group {
  std::vector<size_t> members;  // Indexes of processes, the earliest first.
};

// Members that are alive and at the same place.
struct Place {
  std::vector<size_t> members;
  Activity activity = Activity::unknown;  // That of most of them.
};

// How sure a kind of evidence is to be a cause rather than an effect, from the least.
enum class Weight : uint8_t {
  weak_hint,
  hint,
  elsewhere,
  astray,
  undumped,
  behind,
  mismatch,
  in_kernel,
  silent,
  vanished,
  halted,
  deadlock,
  dead,
  crashed,
};

struct Suspect {
  std::optional<size_t> process;  // Absent if only the rank is known.
  std::optional<int64_t> rank;
  std::string why;  // A sentence without its subject.
  Weight weight = Weight::crashed;
};

// Its parts point into each other, so it can be moved but not copied.
struct Analysis {
  Analysis() = default;
  Analysis(Analysis&&) = default;

  std::vector<Process> processes;  // Those that crashed come first, the earliest first.
  std::vector<Process> launchers;  // Each `sonde run` of the job.
  std::vector<Flight> flights;
  std::vector<Group> groups;
  std::vector<Suspect> suspects;  // The likeliest first.

  // All empty unless some process was seen alive.
  std::vector<Member> members;
  std::vector<Place> places;  // The largest first.
  Tree tree;
  std::vector<std::string> notes;
};

struct AnalysisOptions {
  bool interpreter_frames = false;
  bool whole_stacks = false;       // Also merge what is inside a wait.
  bool expects_every_rank = true;  // A rank that is not there counts as evidence.
};

// The frames must be resolved.
Analysis analyze(Inputs inputs, const AnalysisOptions& options = {});

// What kept stacks, or their Python frames, from being read.
void add_warnings(const Analysis& analysis, Warnings& warnings);

// What tells a frame from others in any process: its place in the source, or in its module.
std::string frame_key(const Process& process, const Frame& frame);

// "rank 3 (solver, pid 4711 on node07)", with as much of that as is known.
std::string describe(const Process& process);
std::string describe(const Analysis& analysis, const Suspect& suspect);

// "ranks 0-2,4", or "pids 70,72" where there are no ranks.
std::string members_text(const Analysis& analysis, const std::vector<size_t>& members);
std::string ranks_text(const std::vector<Suspect>& suspects);

}  // namespace sonde::stacks
