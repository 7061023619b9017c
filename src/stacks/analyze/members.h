// A job's members: its ranks or, where there are none, its processes; and what each is doing.
#pragma once

#include "job/finding.h"
#include "stacks/analyze/activity.h"

namespace sonde::stacks {

// A thread of another process that a member waits for, such as a DataLoader's worker.
struct Worker {
  size_t process = 0;
  const Thread* thread = nullptr;
};

struct Member {
  std::optional<int64_t> rank;
  std::vector<size_t> processes;   // A rank's first process and its children.
  size_t lead = 0;                 // The one that does the rank's work.
  const Thread* thread = nullptr;  // The lead's thread that does it; null if it has no stack.
  Wait wait;
  std::optional<Worker> worker;
  Activity activity = Activity::unknown;
  job::Site site;
  std::string key;  // The same for members that are at the same place.
};

// Those of one attempt, ordered by rank. Where there are ranks, launchers and their like are left
// out. The members point into `processes`.
std::vector<Member> find_members(const std::vector<Process>& processes, int64_t attempt);

}  // namespace sonde::stacks
