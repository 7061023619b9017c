#pragma once

#include "stacks/analyze/analysis.h"
#include "stacks/write/stack_text.h"
#include "stacks/write/suspects.h"

namespace sonde::stacks {

std::string text_report(const Analysis& analysis, const Suspects& suspects,
                        const TextOptions& options);

}  // namespace sonde::stacks
