// A profile in the formats of other tools.
#pragma once

#include "profile/analyze/summary.h"

namespace sonde::profile {

// "main;solve;relax 12" for each stack.
std::string to_folded(const Profile& profile, const Summary& summary);

// The call graph, from a summary in shares. Each function has its total and then its own share as
// avg/max/min over the members, and each call its average.
std::string to_dot(const Profile& profile, const Summary& shares);

// Gzipped profile.proto, with each rank as a label.
std::string to_pprof(const Profile& profile);

}  // namespace sonde::profile
