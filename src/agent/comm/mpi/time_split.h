// Splits one thread's time into that inside MPI and, outside it, running, waiting for a core and
// being blocked. MPI spins while it waits, so none of that can be seen from outside.
#pragma once

#include <algorithm>

#include "agent/comm/pace.h"

namespace sonde::agent::comm {

class TimeSplit {
 public:
  void open();
  void close(uint64_t now);

  void enter(uint64_t now) { pass(now, false); }
  void leave(uint64_t now, const format::Site& site, uint32_t offset, bool is_collective,
             bool is_poll) {
    if (!is_poll) total_.calls = std::max<uint32_t>(total_.calls, site.calls);
    if (is_collective) total_.steps = std::max<uint32_t>(total_.steps, site.calls);
    total_.phase |= 1U << ((offset * 0x9e3779b1U) >> 27);
    pass(now, true);
  }

 private:
  // The clocks that cost a system call are read only now and then.
  void pass(uint64_t now, bool was_inside) {
    const uint64_t last = now - boundary_;
    boundary_ = now;
    if (now - settled_ >= period_) return settle(now, last, was_inside);
    inside_ += was_inside ? last : 0;
  }
  [[gnu::noinline, gnu::cold]] void settle(uint64_t now, uint64_t last, bool was_inside);
  double queued_share(double absent_ns);

  PaceKeeper keeper_;
  format::Pace::Point total_;
  uint64_t period_ = ~uint64_t{0};  // In ticks, as are the next three.
  uint64_t boundary_ = 0;
  uint64_t settled_ = 0;
  uint64_t inside_ = 0;  // Since then.
  int64_t monotonic_ns_ = 0;
  int64_t cpu_ns_ = 0;
  int64_t queued_ns_ = 0;
  long sleeps_ = 0;
  double unread_ns_ = 0;
  double queued_share_ = 0;
};

inline constinit TimeSplit time_split;

}  // namespace sonde::agent::comm
