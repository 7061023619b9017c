// What has changed between two traces.
#pragma once

#include "trace/analyze/summary.h"

namespace sonde::trace {

struct EventChange {
  Kind kind = Kind::other;
  std::string name;
  int64_t calls_before = 0;
  int64_t calls_after = 0;
  int64_t time_before = 0;
  int64_t time_after = 0;

  int64_t time_change() const { return time_after - time_before; }
};

struct SummaryDiff {
  Summary before;
  Summary after;                     // With the warnings of both.
  std::vector<EventChange> changes;  // The largest first.
};

SummaryDiff diff_summaries(Summary before, Summary after);

}  // namespace sonde::trace
