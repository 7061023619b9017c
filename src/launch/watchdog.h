// Tells whether a job advances in any way, for `sonde run --watchdog`.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "base/file.h"

namespace sonde::launch {

class Watchdog {
 public:
  Watchdog(std::string folder, double limit_s);

  // Whether, since the last call, any of these processes has completed communication, added to its
  // trace, or read or written steadily. At the start, before any communication, computing counts
  // too.
  bool has_advanced(const std::vector<int>& pids, bool has_printed);

  bool has_communicated() const { return has_communicated_; }

 private:
  using Clock = std::chrono::steady_clock;
  struct Usage {
    int64_t io_bytes = 0;
    int64_t cpu_ns = 0;
  };

  void map_records(const std::vector<int>& pids);
  bool has_mapped_advanced();
  bool has_folder_advanced(Clock::time_point now);
  Usage usage_since_last(const std::vector<int>& pids);

  std::string folder_;
  Clock::time_point last_ = Clock::now();
  Clock::time_point grace_end_;
  Clock::time_point idle_grace_end_;  // A start may also wait, as for a slow file system.
  std::map<int, Usage> usages_;
  std::map<std::string, Blob> mapped_;  // The records of the processes here.
  size_t mapped_state_ = 0;
  size_t folder_state_ = 0;
  Clock::duration listing_period_;
  Clock::time_point listed_;
  bool has_communicated_ = false;
};

// Whether a thread of these blocks a fault's signal, as it does only inside a handler.
bool is_in_fault_handler(const std::vector<int>& pids);

// What the records alone show of a job that stands still.
bool is_deadlocked(const std::string& folder);
bool has_recorded_crash(const std::string& folder);

}  // namespace sonde::launch
