// Takes a snapshot shortly before memory runs out, since the OOM killer leaves none.
#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "system/memory.h"

namespace sonde::launch {

class MemoryWatch {
 public:
  explicit MemoryWatch(std::string folder) : folder_(std::move(folder)) {}

  // If that is due. The faster memory goes, the sooner it is. True if it took a snapshot.
  bool look(const std::function<std::vector<int>()>& processes);
  std::chrono::duration<double> time_to_next() const;

  // What an OOM kill during the run would have been for.
  record::Watch::MemoryLimit limit_hit() const;

 private:
  using Clock = std::chrono::steady_clock;

  bool is_alarming(const record::MemoryAlarm& use, double rate) const;
  void take_snapshot(const std::vector<int>& pids, const record::MemoryAlarm& use);

  std::string folder_;
  system::MemoryGauge gauge_;
  std::optional<int64_t> first_hits_ = gauge_.limit_hits();
  int64_t used_ = gauge_.read().used_bytes;
  int64_t room_at_snapshot_ = INT64_MAX;
  std::vector<std::string> files_;
  Clock::time_point looked_ = Clock::now();
  Clock::time_point grew_ = looked_;
  Clock::time_point next_ = looked_;
  Clock::time_point snapshot_at_;
};

}  // namespace sonde::launch
