#pragma once

#include "agent/journal.h"
#include "agent/own_space.h"
#include "agent/threads.h"
#include "unwind/recorder.h"

namespace sonde::agent {

// Called once at the start.
void set_up_values(char** environment);

// What a snapshot has beyond its threads' stacks.
struct Extras {
  const ucontext_t* context = nullptr;  // Of this thread, if a signal has interrupted it.
  uint64_t exception = 0;               // Python's.
  bool has_values = true;
  std::string_view words;  // What sys.exit() was given to print; NUL-terminated.
};

// Writes one snapshot's records, the most valuable first. For the holder of the capture lock.
void write_snapshot(Journal& journal, record::Snapshot header, const unwind::Registers& own,
                    const OtherThreads& others, const Extras& extras);

// The same for this thread alone.
void write_own_stack(Journal& journal, record::Snapshot header, const unwind::Registers& own,
                     const Extras& extras = {});

}  // namespace sonde::agent
