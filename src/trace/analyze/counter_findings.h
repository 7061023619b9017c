// Finds what bounds a launch, and how evenly its cores share the work.
#pragma once

#include "trace/analyze/counters.h"

namespace sonde::trace {

struct Bound {
  std::string engine;  // Empty if none is busy enough, or if the source measures no time.
  std::string text;
};
Bound find_bound(const std::vector<CoreCounters>& cores);

struct Unevenness {
  std::optional<double> ratio;  // The busiest core's work over the mean of its kind.
  std::string busiest;
  std::string text;
};
Unevenness find_unevenness(const std::vector<CoreCounters>& cores);

}  // namespace sonde::trace
