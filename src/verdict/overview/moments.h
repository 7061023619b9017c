// When a job went wrong.
#pragma once

#include "verdict/verdict.h"

namespace sonde::verdict {

struct Moment {
  enum What : uint8_t { restarted, slowed, hung, failed, stopped };

  What what = failed;
  int64_t time_ns = 0;  // On some host's wall clock.
};
constexpr std::string_view kMomentNames[] = {"restarted", "slowed", "hung", "failed", "stopped"};

// In the order of time. What has no known time is left out.
std::vector<Moment> moments_of(const Roster& roster, const Verdict& verdict);

}  // namespace sonde::verdict
