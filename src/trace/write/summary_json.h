// A summary as JSON, which docs/json.md describes.
#pragma once

#include "trace/analyze/summary_diff.h"

namespace sonde::trace {

std::string summary_json(const Summary& summary);
std::string summary_json(const SummaryDiff& diff);

}  // namespace sonde::trace
