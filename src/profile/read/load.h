// Reads a run's profile files.
#pragma once

#include "base/archive.h"
#include "profile/read/builder.h"

namespace sonde::profile {

struct LoadOptions {
  symbols::SearchPaths paths;
  bool inlines = true;
  Filter filter;
};

// Those of run folders, and those that are named; with their slices. Throws Error if there is none.
std::vector<File> find_profiles(const std::vector<std::string>& paths, Warnings& warnings);

// The heap profiles of run folders, and those that are named. There may be none.
std::vector<File> find_heap_profiles(const std::vector<std::string>& paths, Warnings& warnings);

// Whether these have heap profiles, and none of time.
bool has_only_heap_profiles(const std::vector<std::string>& paths);

// When the first of them began; 0 if none says.
int64_t start_of(const std::vector<File>& files);

// Throws Error if it is no profile.
ProfileFile read_profile(const File& file, Warnings& warnings);

// One that cannot be read adds a warning. Throws Error if none can.
Profile load_profile(const std::vector<File>& files, const LoadOptions& options,
                     Warnings& warnings);

}  // namespace sonde::profile
