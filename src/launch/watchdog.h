// Tells whether a job advances in any way, for `sonde run --watchdog`.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

namespace sonde::launch {

class Watchdog {
 public:
  Watchdog(std::string folder, double limit_s);

  // Whether, since the last call, any of these processes has completed communication, added to its
  // trace, or read or written steadily. At the start, before any communication, computing counts
  // too.
  bool has_advanced(const std::vector<int>& pids, bool has_printed);

 private:
  using Clock = std::chrono::steady_clock;
  struct Usage {
    int64_t io_bytes = 0;
    int64_t cpu_ns = 0;
  };

  bool has_records_advanced();
  Usage usage_since_last(const std::vector<int>& pids);

  std::string folder_;
  Clock::time_point last_ = Clock::now();
  Clock::time_point grace_end_;
  Clock::time_point idle_grace_end_;  // A start may also wait, as for a slow file system.
  std::map<int, Usage> usages_;
  size_t records_state_ = 0;
  bool has_communicated_ = false;
};

// What the records alone show of a job that stands still.
bool is_deadlocked(const std::string& folder);
bool has_recorded_crash(const std::string& folder);

}  // namespace sonde::launch
