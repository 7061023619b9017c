// Failing exits and exceptions that are alike.
#pragma once

#include "stacks/analyze/findings.h"

namespace sonde::stacks {

struct ExitGroup {
  Finding finding;  // Of the first.
  std::vector<const Process*> exits;
};

// The earliest first. Those that tell no more than their status does are left out.
std::vector<ExitGroup> group_exits(const Analysis& analysis);

}  // namespace sonde::stacks
