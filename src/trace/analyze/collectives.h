// Matches each collective across ranks, and splits it into waiting and transfer.
#pragma once

#include <unordered_map>

#include "trace/analyze/breakdowns.h"
#include "trace/analyze/survey.h"

namespace sonde::trace {

struct Collectives {
  struct Arrival {
    uint32_t process = 0;
    uint64_t event = 0;
  };
  struct Delay {
    Arrival late;
    int64_t time = 0;
  };

  std::vector<CollectiveTotal> totals;  // The longest first.
  std::map<uint32_t, Member> members;   // By their process.
  std::vector<Delay> delays;
  std::unordered_map<uint64_t, Arrival> awaited;  // For an event that waited: for which.
  // If they were asked for: the events of each collective that has several, the last to come first.
  std::vector<std::vector<uint64_t>> instances;
  int64_t matched = 0;
  size_t runs = 1;  // The most files that have one rank.
};

// With `keeps_instances`, MPI's calls count too. A summary leaves those to `sonde comm`.
Collectives match_collectives(const Survey& survey, bool keeps_instances = false);

}  // namespace sonde::trace
