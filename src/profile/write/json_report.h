#pragma once

#include "profile/analyze/summary.h"

namespace sonde::profile {

// The object that docs/json.md describes. `before` is the run that it is compared with, or null.
std::string json_report(const Profile& profile, const Summary& summary, const Profile* before,
                        const std::vector<std::string>& warnings);

// The call tree as the flame graph's script takes it.
std::string flame_data(const Profile& profile, const Summary& summary);

// One page that needs nothing else.
std::string flame_page(const Profile& profile, const Summary& summary);

}  // namespace sonde::profile
