#pragma once

#include "stacks/analysis.h"
#include "stacks/stack_text.h"

namespace sonde::stacks {

std::string text_report(const Analysis& analysis, const TextOptions& options);

}  // namespace sonde::stacks
