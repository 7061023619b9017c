// Whom the ranks that printed a timeout were waiting for, as far as logs can tell.
#pragma once

#include "logs/read/scanner.h"

namespace sonde::logs {

struct Holdouts {
  job::RankSet ranks;
  bool timed_out_earlier = false;  // Otherwise they did not time out at all.
};

bool is_timeout(const Entry& entry);

Holdouts find_holdouts(const Scan& scan);

}  // namespace sonde::logs
