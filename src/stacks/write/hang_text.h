#pragma once

#include "stacks/analyze/analysis.h"
#include "stacks/write/stack_text.h"

namespace sonde::stacks {

// The suspects, or that there are none; then where each group of members is.
std::string verdict_text(const Analysis& analysis, const TextOptions& options);

// The stacks of the likeliest suspect and then the merged ones; or those of the only process.
std::string live_stacks_text(const Analysis& analysis, const TextOptions& options);

}  // namespace sonde::stacks
