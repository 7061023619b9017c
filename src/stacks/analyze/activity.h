// What a thread did between its snapshots.
#pragma once

#include "stacks/analyze/waits.h"

namespace sonde::stacks {

enum class Activity : uint8_t { unknown, stuck, spinning, progressing };

// Empty for `unknown`.
std::string_view activity_name(Activity activity);

// Compares a thread with itself in the process's earlier snapshots.
Activity activity_of(const Process& process, const Thread& thread);

// Whether it read or wrote more than a heartbeat.
bool does_io(const Thread& thread);

// The thread in the earlier snapshots.
std::vector<const Thread*> samples_of(const Process& process, const Thread& thread);

// The same for threads that are at the same place. What happens inside a wait does not count, nor,
// unless `exact`, the line of the innermost function.
std::string path_key(const Process& process, const Thread& thread, const Wait& wait, bool exact);

}  // namespace sonde::stacks
