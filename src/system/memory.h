// How near this process's cgroup, or its host, is to running out of memory.
#pragma once

#include <optional>
#include <string>

#include "record/failure.h"

namespace sonde::system {

class MemoryGauge {
 public:
  // Finds the tightest limit among the cgroup and those above it.
  MemoryGauge();

  bool has_cgroup_limit() const { return limit_ > 0; }
  int64_t cgroup_limit() const { return limit_; }

  // Of the cgroup or of the host, whichever has less left. Files that are only cached do not count.
  record::MemoryAlarm read() const;

  // How often the cgroup's use has reached its limit; absent if it does not count that.
  std::optional<int64_t> limit_hits() const;

 private:
  std::string folder_;
  bool is_old_ = false;
  int64_t limit_ = 0;
};

}  // namespace sonde::system
