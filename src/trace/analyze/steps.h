#pragma once

#include "trace/analyze/collectives.h"
#include "trace/analyze/utilization.h"

namespace sonde::trace {

// A step stands out if it takes half as long again as the median one.
std::vector<StepUsage> steps_of(const Survey& survey, const std::vector<Utilization>& devices,
                                const Collectives& collectives);

}  // namespace sonde::trace
