// Whom the ranks that printed a timeout were waiting for, as far as logs can tell.
#pragma once

#include "job/rank_set.h"
#include "logs/analyze/ending.h"

namespace sonde::logs {

struct Holdouts {
  job::RankSet ranks;
  bool timed_out_earlier = false;  // Otherwise they did not time out at all.
};

Holdouts find_holdouts(const Scan& scan, const Aftermath& aftermath);

}  // namespace sonde::logs
