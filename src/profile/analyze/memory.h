// Who holds the memory in a profile of `sonde run --profile-memory`.
#pragma once

#include "base/archive.h"
#include "profile/analyze/attribution.h"
#include "profile/analyze/summary.h"

namespace sonde::profile {

struct Holding {
  Place place;  // Empty for stacks that have no line of the user's or of a package's.
  Spread bytes;
};

// By the innermost line of the user's, the largest first.
std::vector<Holding> holdings(const Profile& profile);

struct RankHolding {
  size_t member = 0;
  double bytes = 0;
  Place largest;
  double largest_bytes = 0;
};

// The largest first.
std::vector<RankHolding> holdings_by_rank(const Profile& profile);

struct Holder {
  job::Site site;
  int64_t bytes = 0;
  int64_t total_bytes = 0;     // Of the whole process.
  int64_t resident_bytes = 0;  // Far more than that means that the profile has missed the cause.
};

// The line of the user's under which most of a process's memory was held at its end; or a
// package's, which the site then says. `pid` is in the process's own namespace. Absent if it has no
// heap profile, or if more is held under no such line.
std::optional<Holder> largest_holder(std::span<const File> heap_files, const std::string& host,
                                     int64_t pid, const symbols::SearchPaths& paths,
                                     Warnings& warnings);

// Looks up the addresses of both moments' stacks, for the names that `paths` keeps.
void look_up_names(std::span<const File> heap_files, const symbols::SearchPaths& paths);

// Whether the line only allocates on its caller's behalf, as in operator new, std::vector or
// at::empty.
bool is_allocator(const Function& function, const Line& line);

// What the reader should know before trusting the profile. None for a profile of time.
std::vector<std::string> doubts_about_memory(const Profile& profile);

// The ways in which a job that was to be profiled leaves no file.
std::string why_no_heap_profile();

}  // namespace sonde::profile
