#pragma once

#include "stacks/analyze/analysis.h"
#include "stacks/write/stack_text.h"

namespace sonde::stacks {

std::string text_report(const Analysis& analysis, const TextOptions& options);

}  // namespace sonde::stacks
