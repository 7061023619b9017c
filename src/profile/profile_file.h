#pragma once

#include "base/error.h"
#include "profile/model.h"

namespace sonde::profile {

// One process's profile, as its file has it.
struct ProfileFile {
  record::Process process;
  std::string program;
  record::ProfileTotals totals;
  struct Module {
    Binary binary;
    uint64_t start = 0;
    uint64_t bias = 0;
  };
  std::vector<Module> modules;
  std::string names;
  std::vector<record::ProfileNode> nodes;  // Each parent is an earlier one, or none.
  std::vector<uint64_t> counts;            // For each node.
};

// Throws Error if it is no profile. Damage ends the reading, with a warning.
ProfileFile parse_profile_file(const std::string& path, Bytes content, Warnings& warnings);

}  // namespace sonde::profile
