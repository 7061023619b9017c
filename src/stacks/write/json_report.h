#pragma once

#include "base/json_fwd.h"
#include "stacks/analyze/analysis.h"
#include "stacks/write/suspects.h"

namespace sonde::stacks {

// The object that docs/json.md describes.
std::string json_report(const Analysis& analysis, const Suspects& suspects,
                        const std::vector<std::string>& warnings);

// Only the crashed threads and the merged stacks, for the viewer.
Json overview_json(const Analysis& analysis);

// The result of a command that only writes files: {"output": folder, "warnings": [...]}.
std::string json_output(const std::string& folder, const std::vector<std::string>& warnings);

}  // namespace sonde::stacks
