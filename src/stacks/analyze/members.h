// A job's members: its ranks or, where there are none, its processes; and what each is doing.
#pragma once

#include "stacks/analyze/waits.h"

namespace sonde::stacks {

enum class Activity : uint8_t { unknown, stuck, spinning, progressing };

// Empty for `unknown`.
std::string_view activity_name(Activity activity);

// Compares a thread with itself in the process's earlier snapshots.
Activity activity_of(const Process& process, const Thread& thread);

struct Member {
  std::optional<int64_t> rank;
  std::vector<size_t> processes;   // A rank's first process and its children.
  size_t lead = 0;                 // The one that does the rank's work.
  const Thread* thread = nullptr;  // The lead's most telling thread; null if it has no stack.
  Wait wait;
  Activity activity = Activity::unknown;
  std::string place;  // "MPI_Barrier, called from main at job.c:12"
  std::string key;    // The same for members that are at the same place.
};

// Ordered by rank. Where there are ranks, launchers and their like are left out. The members point
// into `processes`.
std::vector<Member> find_members(const std::vector<Process>& processes);

// "sleep, called from fail at job.c:26": the innermost of the program's own frames, and what it
// has called.
std::string place_of(const Process& process, const Thread& thread);
// The same among its Python frames; empty if it has none.
std::string python_place_of(const Process& process, const Thread& thread);

}  // namespace sonde::stacks
