#pragma once

#include "base/error.h"
#include "profile/model.h"

namespace sonde::profile {

// One process's profile, as its file has it.
struct ProfileFile {
  record::Process process;
  std::string host;
  std::string program;
  record::ProfileTotals totals;
  std::optional<record::HeapTotals> heap;  // In a heap profile, instead.
  record::Placement placement;
  record::ProfileSpan span;
  struct Module {
    Binary binary;
    uint64_t start = 0;
    uint64_t bias = 0;
  };
  std::vector<Module> modules;
  std::string names;
  std::vector<record::ProfileNode> nodes;  // Each parent is an earlier one, or none.
  std::vector<uint64_t> counts;            // For each node.
  std::vector<uint64_t> peaks;             // The same, at a heap's peak.
};

// Throws Error if it is no profile. Damage ends the reading, with a warning.
ProfileFile parse_profile_file(const std::string& path, Bytes content, Warnings& warnings);

// Leaves only the counts of that time, as its file of slices tells; that may be empty. A slice that
// is partly inside counts in part.
void keep_between(ProfileFile& file, const record::ProfileSpan& span, const std::string& path,
                  Bytes slices, Warnings& warnings);

}  // namespace sonde::profile
