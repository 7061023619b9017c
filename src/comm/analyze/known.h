// What stacks and exits say of a job, which records of its communication are read against.
#pragma once

#include <set>
#include <unordered_map>

#include "job/finding.h"

namespace sonde::comm {

constexpr int64_t kSecond = 1'000'000'000;
constexpr int64_t kLongWaitNs = 5 * kSecond;

// It points into the findings.
struct Known {
  explicit Known(const std::vector<job::Finding>& findings);

  // When the records were last true. Waits that began after the order to stop are its effect.
  int64_t as_of_ns() const;

  std::unordered_map<int64_t, const job::Finding*> waits;  // For other ranks.
  std::set<int64_t> elsewhere;                             // Seen in no such wait, or crashed.
  bool is_running = false;
  bool has_stood_still = false;  // sonde has watched that.
  bool has_failed = false;
  bool has_succeeded = false;
  bool is_lost = false;  // All of it was killed at once, at some unknown time.
  bool has_aborted_in_communication = false;
  int64_t stopped_ns = INT64_MAX;
  int64_t last_ns = 0;
};

// A recorded wait replaces the same rank's wait from a stack, which does not know for whom.
void drop_stacks_waits(std::vector<job::Finding>& findings, const job::RankSet& ranks);

}  // namespace sonde::comm
