#pragma once

#include "agent/sampling/call_tree.h"
#include "record/sink.h"

namespace sonde::agent {

// Writes the call tree as records. Each call adds only what has changed since the one before, so
// use one at a time, and a new one for a new file.
class TreeWriter {
 public:
  // With a `bit`, only stacks count whose tag has it and is at least `lowest_tag`.
  void write(record::Sink& sink, uint64_t bit = 0, uint64_t lowest_tag = 0);

  // All but the counts. Returns the nodes that the file now has.
  std::span<TreeNode> write_stacks(record::Sink& sink);

 private:
  size_t modules_ = 0;
  size_t nodes_ = 0;
  size_t name_bytes_ = 0;
};

// Writes what has been counted since the last slice.
void write_slice(record::Sink& sink, const record::ProfileSpan& span);

}  // namespace sonde::agent
