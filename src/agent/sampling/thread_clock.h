// What makes the kernel signal one thread for samples.
#pragma once

#include "agent/system.h"
#include "record/profile.h"

namespace sonde::agent {

// The time between the kernel's ticks.
int64_t tick_ns();

// The fastest clock that is permitted and cannot harm the job.
record::Clock best_clock(const record::ProfileSettings& settings);

enum class Cause : uint8_t {
  foreign,
  fast,       // The task clock or the monotonic timer.
  tick,       // The thread's CPU timer.
  discovery,  // The process's CPU timer.
};
Cause cause_of(const siginfo_t& info);

// Holds no descriptor, since programs count and close theirs.
class ThreadClock {
 public:
  // Starts the CPU timer, which every clock has: for time in the kernel, and as a slow heartbeat.
  bool open(int tid, int signal, int64_t tick_period_ns);
  void close();

  bool start_task_clock(int64_t period_ns);

  // A `first_ns` of 0 stops it.
  bool set_monotonic(int64_t first_ns, int64_t period_ns);

  // Negative once the thread has gone.
  int64_t cpu_ns() const;

  // Grows at each tick that finds the thread in the kernel.
  int64_t kernel_ns() const;

 private:
  int tid_;
  int signal_;
  int tick_timer_;
  int fast_timer_;
  long task_clock_;  // A mapping keeps the event alive.
};

// A timer on the CPU time of the whole process. Returns its id, or a negative number.
int start_discovery_timer(int signal);

}  // namespace sonde::agent
