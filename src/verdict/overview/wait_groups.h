// Who waits for whom, with like ranks joined until the graph is small enough to read.
#pragma once

#include "verdict/verdict.h"

namespace sonde::verdict {

struct WaitGroup {
  // Its subject is the whole group.
  Finding finding;
  bool is_suspect = false;
  // Only the call and its place are the same for all, and not whom they wait for.
  bool is_mixed = false;
  std::vector<size_t> awaited;  // Other groups, or itself.
  bool is_inferred = false;     // No record names those, and they are only the suspects.
};

struct WaitGroups {
  std::vector<WaitGroup> groups;  // The suspects first, then who waits for them, and so on.
  size_t left_out = 0;
};

// Empty if nobody waits, or if the job is well and no wait has lasted.
WaitGroups group_waits(const Roster& roster, std::span<const Finding> findings,
                       const Verdict& verdict);

}  // namespace sonde::verdict
