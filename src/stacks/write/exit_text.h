// Failing exits and exceptions, for people.
#pragma once

#include "stacks/analyze/analysis.h"
#include "stacks/write/stack_text.h"

namespace sonde::stacks {

// Those at one place are shown once. Empty if no exit has a stack that tells anything.
std::string exits_text(const Analysis& analysis, const TextOptions& options);

}  // namespace sonde::stacks
