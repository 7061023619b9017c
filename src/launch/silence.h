// Tells when the whole job has stood still for too long, for --stall and --watchdog.
#pragma once

#include "launch/child.h"
#include "launch/job.h"
#include "launch/link/peers.h"
#include "launch/watchdog.h"

namespace sonde::launch {

class Silence {
 public:
  Silence(const JobOptions& options, std::string folder, Peers& peers);

  // `printed` changes with each output that counts.
  void follow(const Child& child, uint64_t printed);

  // True once for each silence, and once more after each look_again().
  bool is_too_long(const Child& child, const std::function<void()>& take_snapshots);
  void look_again();

  // These are of the silence that was last too long.
  bool has_ended() const { return peers_.view().beats != beats_; }
  bool is_first_look() const { return looks_ == 1; }
  Seconds length() const { return length_; }
  int64_t began_ns() const;
  // The same for all who find it so.
  std::string event() const;

 private:
  bool is_hopeless(const Child& child, const std::function<void()>& take_snapshots);

  std::string folder_;
  Peers& peers_;
  Seconds limit_;
  std::optional<Watchdog> watchdog_;
  uint64_t printed_ = 0;
  uint32_t beats_ = 0;
  int probes_ = 0;
  int looks_ = 0;
  Seconds length_ = {};
  Clock::time_point followed_ = Clock::now();
  Clock::time_point quiet_since_ = followed_;
  std::optional<Seconds> due_;
};

// Why the job must not be judged by its silence; empty if all its parts answer a roll call.
struct Blindness {
  std::string why;
  bool has_lost_nodes = false;  // They have been seen before.
};

Blindness find_blindness(const Survey& roll_call, const std::string& outage,
                         bool has_store = false);

}  // namespace sonde::launch
