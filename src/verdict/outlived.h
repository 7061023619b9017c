// Snapshots that a job has gone on from.
#pragma once

#include "verdict/run.h"

namespace sonde::verdict {

// Drops what a snapshot says of a rank that has since made progress, as it does after a look with
// `sonde stacks` that was no hang. Returns whether there was any.
bool drop_outlived_positions(const Run& run, std::vector<job::Finding>& findings);

}  // namespace sonde::verdict
