// What the rules for logs know of a recorded exception.
#pragma once

#include "job/finding.h"
#include "job/roster.h"
#include "logs/rules/rules.h"

namespace sonde::verdict {

// Gives each `raised` finding its meaning and advice. One that only tells of a lost peer or of a
// timeout becomes a plain exit, and the finding that its line in a log would have given.
void interpret_exceptions(const logs::Rules& rules, const job::Roster& roster,
                          std::vector<job::Finding>& findings);

}  // namespace sonde::verdict
