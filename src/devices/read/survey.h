// All vendors' devices. Each is read on a thread of its own, so that one that hangs hides no other.
#pragma once

#include <future>

#include "devices/read/backend.h"

namespace sonde::devices {

class Survey {
 public:
  // No back end and no device is waited for longer than `patience`.
  explicit Survey(Seconds patience);

  size_t size() const { return slots_.size(); }

  // Those with these indexes; all if there are none. Throws UsageError for an index that is not
  // there.
  std::vector<Device> read(Depth depth, const std::vector<int64_t>& indexes = {});

  std::vector<Step> plan(const Device& device, const Operation& operation) const;

  // The other devices that a reset of this one takes along.
  std::vector<Device> read_reach_of_reset(const Device& device);

  // A line for each back end: what it needs, and what came of it.
  const std::vector<std::string>& attempts() const { return attempts_; }
  // Back ends that gave no answer.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // If so, the process must end without running the libraries' destructors.
  bool has_stuck_thread() const;

 private:
  struct Slot {
    std::shared_ptr<Backend> backend;  // None for an unmanaged device.
    Device known;                      // Who it is, for when it stops answering.
    std::future<Device> reading;
  };

  void add_unmanaged();
  Device collect(Slot& slot, std::chrono::steady_clock::time_point deadline);

  std::chrono::nanoseconds patience_;
  std::vector<Slot> slots_;
  std::vector<std::string> attempts_;
  std::vector<std::string> warnings_;
};

}  // namespace sonde::devices
