#pragma once

#include "agent/journal.h"
#include "agent/own_space.h"
#include "agent/threads.h"
#include "unwind/unwinder.h"

namespace sonde::agent {

// The capture lock's cache, emptied: libraries may have come and gone since it was last used.
unwind::RuleCache& fresh_rule_cache();

// Writes one snapshot's records, the most valuable first. For the holder of the capture lock.
class SnapshotWriter {
 public:
  explicit SnapshotWriter(record::Snapshot header);

  // Ends the snapshot.
  void add_threads(const unwind::Registers& own, const OtherThreads& others);

 private:
  void add_thread(record::Thread thread);
  void add_maps();

  Journal journal_;
  OwnSpace space_;
  unwind::RuleCache& cache_;
  const OwnModule* vdso_ = nullptr;  // Until its image is written.
};

}  // namespace sonde::agent
