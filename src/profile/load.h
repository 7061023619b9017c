// Reads a run's profile files.
#pragma once

#include "base/archive.h"
#include "profile/builder.h"

namespace sonde::profile {

struct LoadOptions {
  symbols::SearchPaths paths;
  bool inlines = true;
  Filter filter;
};

// Those of run folders, and those that are named; with their slices. Throws Error if there is none.
std::vector<File> find_profiles(const std::vector<std::string>& paths, Warnings& warnings);

// When the first of them began; 0 if none says.
int64_t start_of(const std::vector<File>& files);

// One that cannot be read adds a warning. Throws Error if none can.
Profile load_profile(const std::vector<File>& files, const LoadOptions& options,
                     Warnings& warnings);

}  // namespace sonde::profile
