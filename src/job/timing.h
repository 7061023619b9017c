// Where a job's time went, in terms that no runtime has of its own.
#pragma once

#include <map>

#include "job/finding.h"

namespace sonde::job {

// Totals so far, of a rank's main thread. The rest of its time, it was blocked on something else.
struct TimePoint {
  int64_t time_ns = 0;
  int64_t waiting_ns = 0;  // In communication; the other two are outside it.
  int64_t cpu_ns = 0;
  int64_t queued_ns = 0;  // For a core.
};

struct StepPoint {
  int64_t time_ns = 0;
  int64_t steps = 0;
  uint32_t phase = 0;  // A bit for each place that has communicated since the point before.
};

struct Steps {
  // From the least to the most telling. A count of all collectives is only proportional to steps.
  enum Source : uint8_t { none, count, collectives, progress, marks };

  Source source = none;
  std::vector<StepPoint> points;
};

// Counts are of all ranks.
struct Traffic {
  struct Place {
    std::string call;
    Site site;
    int64_t calls = 0;
  };

  Place dearest;
  Place dearest_exchange;  // Between two ranks; the same as the other if there is no dear one.
  int64_t messages = 0;
  int64_t message_bytes = 0;

  // Small collectives that follow each other at once, where waits are only estimated.
  struct Bursts {
    double share = 0;  // Of the time.
    int64_t rate = 0;  // For each second of it.
    std::string call;
  } bursts;
};

// Of a rank, lately.
struct Pulse {
  Steps::Source source = Steps::none;
  int64_t steps = 0;
  std::optional<int64_t> step_ns;
  double waiting_share = 0;
  std::string call;  // In which it has been for over a second.
};

struct Timing {
  std::map<int64_t, std::vector<TimePoint>> ranks;
  bool has_only_waits = false;  // They are known from when the ranks joined their collectives.
  Steps steps;
  Traffic traffic;
};

}  // namespace sonde::job
