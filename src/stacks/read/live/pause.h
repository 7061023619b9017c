#pragma once

#include "stacks/read/live/process_table.h"

namespace sonde::stacks {

// Holds a process's threads through ptrace, and fills in their registers. A thread that cannot be
// stopped, or whose call would be cut short, is left alone. One that stops too late is let go when
// the thread that made this ends, so make it on a thread of its own.
class Pause {
 public:
  Pause(std::vector<Task>& tasks, bool wakes_sleepers);
  Pause(const Pause&) = delete;
  ~Pause();

  // The error with which ptrace was refused, or 0.
  int refusal() const { return refusal_; }

 private:
  struct Held {
    int tid;
    int signal;  // One that it was about to receive.
  };

  bool take_registers(Task& task);

  std::vector<Held> held_;
  int refusal_ = 0;
};

}  // namespace sonde::stacks
