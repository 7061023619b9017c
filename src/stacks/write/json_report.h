#pragma once

#include "stacks/analyze/analysis.h"

namespace sonde::stacks {

// The object that docs/json.md describes.
std::string json_report(const Analysis& analysis, const std::vector<std::string>& warnings);

// The result of a command that only writes files: {"output": folder, "warnings": [...]}.
std::string json_output(const std::string& folder, const std::vector<std::string>& warnings);

}  // namespace sonde::stacks
