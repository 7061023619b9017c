// Orders the events that may have caused the ending.
#pragma once

#include "job/rank_set.h"
#include "logs/analyze/ending.h"

namespace sonde::logs {

struct Ranking {
  std::vector<size_t> order;  // The likeliest cause first.
  // The cause and its rivals, if it is not clear among them; at most three.
  std::vector<size_t> candidates;
  bool is_sure = false;
};

// `holdouts` are the ranks that others timed out on.
Ranking rank_events(const Scan& scan, const Aftermath& aftermath, const job::RankSet& holdouts);

// Position decides only where time cannot. This is no total order.
bool is_earlier(const Event& a, const Event& b);

}  // namespace sonde::logs
