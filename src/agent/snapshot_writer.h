#pragma once

#include "agent/journal.h"
#include "agent/own_space.h"
#include "agent/threads.h"
#include "unwind/recorder.h"

namespace sonde::agent {

// Writes one snapshot's records, the most valuable first. For the holder of the capture lock.
void write_snapshot(Journal& journal, record::Snapshot header, const unwind::Registers& own,
                    const OtherThreads& others);

// The same for this thread alone.
void write_own_stack(Journal& journal, record::Snapshot header, const unwind::Registers& own);

}  // namespace sonde::agent
