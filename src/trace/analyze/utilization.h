// How each device's time was used.
#pragma once

#include "trace/analyze/breakdowns.h"
#include "trace/analyze/survey.h"

namespace sonde::trace {

struct Gap {
  uint32_t process = 0;
  int64_t start = 0;
  int64_t duration = 0;
  uint64_t next = 0;  // The event that ended it.
};

// Time during which several streams are busy is counted once.
struct Utilization {
  uint32_t process = 0;
  int64_t span = 0;  // From its first work to its last.
  int64_t busy = 0;
  int64_t compute = 0;
  int64_t communication = 0;
  int64_t overlap = 0;  // Computing and communicating at once.
  int64_t copying = 0;
  std::vector<Gap> longest_gaps;
  IdleTimes idle_by_cause = {};
  // For each cause, the gap that has most time of it, and that time.
  std::array<std::pair<Gap, int64_t>, std::size(kIdleCauseNames)> worst_gaps = {};
  std::vector<StepUsage> steps;
};

constexpr size_t kMostGaps = 5;

std::vector<Utilization> measure_devices(const Survey& survey);

struct HostActivity {
  std::string name;  // Empty if nothing was traced.
  int64_t duration = 0;
};

// The innermost call or range that fills at least half of the gap, or else the one that fills most.
HostActivity host_during(const Store& store, const Gap& gap);

// The kernel that fills most of that time if the device was mostly busy, or else the host's
// activity.
std::string activity_during(const Survey& survey, uint32_t process, Span span);

}  // namespace sonde::trace
