#pragma once

#include "logs/analyze/diagnosis.h"

namespace sonde::logs {

// Each error as a finding, the likeliest cause first.
std::vector<job::Finding> findings_of(const Diagnosis& diagnosis, const Rules& rules,
                                      const job::Roster& roster);

// What the last line of an uncaught exception would give, without a subject or a place.
job::Finding finding_of_line(std::string_view text, const Rules& rules);

}  // namespace sonde::logs
