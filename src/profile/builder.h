#pragma once

#include <map>
#include <unordered_map>

#include "profile/profile_file.h"
#include "symbols/search.h"

namespace sonde::profile {

// Merges processes' profiles one at a time, so that memory grows with distinct stacks.
class Builder {
 public:
  void add(const ProfileFile& file);

  // Gives the sites their functions and lines. Without `inlines`, each has only its outermost.
  Profile finish(const symbols::SearchPaths& paths, bool inlines, Warnings& warnings);

 private:
  void reset_for(record::Launcher launcher);
  void add_totals(const ProfileFile& file, uint64_t samples);
  uint32_t node_for(uint32_t parent, uint32_t site);
  uint32_t site_for(const ProfileFile& file, const record::ProfileNode& node,
                    std::span<const int32_t> binaries);
  uint32_t named_site(std::string_view function, std::string_view file, uint32_t line);
  uint32_t function_for(Function function);
  void resolve(int32_t binary, const std::vector<Site*>& sites, const symbols::SearchPaths& paths,
               bool inlines, Warnings& warnings);

  Profile profile_;
  record::Launcher launcher_ = record::Launcher::none;
  uint64_t most_samples_ = 0;
  std::map<int32_t, size_t> members_;
  std::map<std::string, int32_t> binaries_;
  std::map<std::pair<int32_t, uint64_t>, uint32_t> native_sites_;
  std::unordered_map<std::string, uint32_t> named_sites_;
  std::unordered_map<std::string, uint32_t> functions_;
  std::unordered_map<uint64_t, uint32_t> nodes_;
};

struct LoadOptions {
  symbols::SearchPaths paths;
  bool inlines = true;
};

// From run folders and profile files. One that cannot be read adds a warning. Throws Error if
// there is no profile at all.
Profile load_profile(const std::vector<std::string>& paths, const LoadOptions& options,
                     Warnings& warnings);

}  // namespace sonde::profile
