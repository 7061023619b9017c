// Keeps the taking of stacks to a small share of a thread's time, however dear each one is.
#pragma once

#include <algorithm>

#include "agent/system.h"

namespace sonde::agent {

// All zeros is a full one.
class Budget {
 public:
  bool allows() {
    const int64_t now = now_ns(CLOCK_MONOTONIC);
    debt_ns_ = std::max<int64_t>(debt_ns_ - (now - asked_ns_) / kShare, 0);
    asked_ns_ = now;
    return debt_ns_ < kAllowanceNs;
  }

  bool is_ample() const { return debt_ns_ < kAllowanceNs / 4; }

  // The time since allows(). More than any stack can cost means that the thread was preempted.
  void charge() { debt_ns_ += std::min(now_ns(CLOCK_MONOTONIC) - asked_ns_, kDearestNs); }

 private:
  static constexpr int64_t kShare = 100;
  static constexpr int64_t kAllowanceNs =
      4 * kMillisecond;  // For the first stacks, which are dear.
  static constexpr int64_t kDearestNs = 2 * kMillisecond;

  int64_t debt_ns_ = 0;
  int64_t asked_ns_ = 0;
};

}  // namespace sonde::agent
