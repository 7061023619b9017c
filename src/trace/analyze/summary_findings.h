// Draws conclusions from a summary's tables.
#pragma once

#include "trace/analyze/examples.h"
#include "trace/analyze/summary.h"
#include "trace/analyze/survey.h"

namespace sonde::trace {

// The rank that holds up the others by 5% of the time, if there is one.
std::optional<Straggler> find_straggler(const Summary& summary);

std::vector<Opportunity> find_opportunities(const Summary& summary, const Survey& survey,
                                            const Examples& examples);

// The opportunities with their advice, and what else stands out.
std::vector<Observation> findings_of(const Summary& summary);

}  // namespace sonde::trace
