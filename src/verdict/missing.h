// The parts of a job whose evidence a run lacks.
#pragma once

#include "base/archive.h"
#include "stacks/analyze/analysis.h"

namespace sonde::verdict {

// `lists` are the files that name nodes which did not answer. Evidence that has come since counts.
// Ranks are also missing if others have a `sonde run` each and these have left nothing.
std::vector<job::Finding> find_missing(const std::vector<File>& lists,
                                       const stacks::Analysis& stacks);

}  // namespace sonde::verdict
