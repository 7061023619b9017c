#pragma once

#include "stacks/analyze/analysis.h"
#include "stacks/write/stack_text.h"
#include "stacks/write/suspects.h"

namespace sonde::stacks {

// The suspects, or that there are none; then where each group of members is.
std::string overview_text(const Analysis& analysis, const Suspects& suspects,
                          const TextOptions& options);

// The stacks of the likeliest suspect and then the merged ones; or those of the only process.
std::string live_stacks_text(const Analysis& analysis, const Suspects& suspects,
                             const TextOptions& options);

}  // namespace sonde::stacks
