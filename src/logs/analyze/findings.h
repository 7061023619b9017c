#pragma once

#include "logs/analyze/diagnosis.h"

namespace sonde::logs {

// Each error as a finding, the likeliest cause first.
std::vector<job::Finding> findings_of(const Diagnosis& diagnosis, const Rules& rules,
                                      const job::Roster& roster);

}  // namespace sonde::logs
