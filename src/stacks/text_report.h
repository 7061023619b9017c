#pragma once

#include "stacks/analysis.h"
#include "stacks/stack_text.h"

namespace sonde::stacks {

std::string text_report(const Analysis& analysis, const TextOptions& options);

// "exited with status 3" or "was ended by SIGKILL (killed)", from waitpid()'s status.
std::string describe_status(int wait_status);

}  // namespace sonde::stacks
