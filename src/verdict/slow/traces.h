#pragma once

#include "verdict/slow/slow.h"

namespace sonde::verdict {

// The largest loss of time in these traces, if it is a large part of them. Throws Error.
std::optional<Slow> slowness_in_traces(const std::vector<std::string>& paths, Warnings& warnings);

}  // namespace sonde::verdict
