#pragma once

#include "agent/sampling/call_tree.h"
#include "agent/sampling/quick_walk.h"
#include "unwind/python.h"

namespace sonde::agent {

// Finds or adds one thread's stack in the call tree. All zeros is a fresh one.
class StackTaker {
 public:
  static constexpr size_t kDeepest = 1024;

  // Null if the stack could not be stored. Stacks with another `tag` are kept apart.
  // `futex` is the address that the thread sleeps on, if any.
  TreeNode* take(const unwind::Registers& registers, int tid, uint64_t tag, uint64_t futex = 0);

  void set_urgency(Urgency urgency) { urgency_ = urgency; }

  // For a thread that takes its own stack in a call, and so never halfway through a frame's making.
  void take_in_calls(LastingPages& pages) { lasting_ = &pages; }

  // For another thread.
  void reset() {
    stack_ = {};
    python_state_ = 0;
  }

 private:
  // A native frame, or one of Python's if `code` is set.
  struct Step {
    uint64_t key;
    uint64_t code;
    int64_t offset;
  };

  unwind::Walk walk(const unwind::Registers& registers);
  size_t weave(RunningSpace& space, const unwind::Python& python, const unwind::Walk& walked,
               int tid);
  uint64_t python_tags(RunningSpace& space, uint64_t tag, uint64_t futex) const;
  TreeNode* add_step(RunningSpace& space, const Step& step, uint64_t hash, const TreeNode* parent);

  Urgency urgency_;
  LastingPages* lasting_;
  StackRange stack_;
  uint64_t python_state_;
  std::array<uint64_t, kDeepest> addresses_;
  std::array<uint64_t, kDeepest> stack_pointers_;
  std::array<Step, 2 * kDeepest> steps_;  // Innermost first.
  std::array<uint64_t, 2 * kDeepest + 1> hashes_;
};

}  // namespace sonde::agent
