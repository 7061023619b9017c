// Profiles processes that are already running, by one snapshot after another.
#pragma once

#include "profile/read/builder.h"

namespace sonde::launch {

struct Attachment {
  double duration_s = 0;
  double rate = 0;
  bool wall = false;
  profile::Filter filter;
  symbols::SearchPaths paths;
};

// Throws Error if no process gives a stack.
profile::Profile profile_processes(const std::vector<int>& pids, const Attachment& how,
                                   Warnings& warnings);

}  // namespace sonde::launch
