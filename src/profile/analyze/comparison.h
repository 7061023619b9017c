#pragma once

#include "profile/model.h"

namespace sonde::profile {

// One function in two runs, in seconds for each member.
struct Change {
  std::string name;
  double self_before = 0;
  double self_after = 0;
  double total_before = 0;
  double total_after = 0;
  bool is_noise = false;  // No larger than sampling alone would make it.
};

// Functions are matched by name, the largest change of own time first.
std::vector<Change> compare(const Profile& before, const Profile& after);

}  // namespace sonde::profile
