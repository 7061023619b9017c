#pragma once

#include <map>
#include <unordered_map>

#include "job/rank_set.h"
#include "profile/read/profile_file.h"
#include "symbols/search.h"

namespace sonde::profile {

struct Filter {
  int64_t begin_ns = 0;  // On the wall clock.
  int64_t end_ns = INT64_MAX;
  job::RankSet ranks;
  std::string thread;  // "main", or a name.
  bool python_only = false;
  bool keeps_idle = false;
  bool folds_start_up = false;
  Moment moment = Moment::peak;  // Of heap profiles.
};

Function python_function(std::string_view name, const std::string& file);

// A stack that was taken from outside, whose frames have their names.
struct NamedStack {
  struct Frame {
    Function function;
    std::string file;
    uint32_t line = 0;
  };

  std::optional<int64_t> rank;
  std::string thread;
  std::vector<Frame> frames;  // Outermost first.
  Sample sample;              // But for its node.
};

// Merges processes' profiles one at a time, so that memory grows with distinct stacks.
class Builder {
 public:
  Builder() = default;
  explicit Builder(Filter filter) : filter_(std::move(filter)) {}

  // Throws Error if it is of memory and an earlier one was of time, or the reverse.
  void add(const ProfileFile& file);
  void add(const NamedStack& stack);
  Profile& profile() { return profile_; }

  // Gives the sites their functions and lines. Without `inlines`, each has only its outermost.
  Profile finish(const symbols::SearchPaths& paths, bool inlines, Warnings& warnings);

 private:
  void reset_for(record::Launcher launcher);
  void add_totals(const ProfileFile& file, uint64_t samples);
  void add_heap_totals(const record::HeapTotals& heap);
  uint32_t outside_allocators(uint32_t node);
  uint32_t node_for(uint32_t parent, uint32_t site);
  uint32_t site_for(const ProfileFile& file, const record::ProfileNode& node,
                    std::span<const int32_t> binaries);
  uint32_t named_site(std::string_view name);
  uint32_t python_site(Cursor cursor, bool is_method);
  uint32_t site_at(const NamedStack::Frame& frame);
  bool is_wanted(uint8_t tags, std::string_view thread) const;
  void add_sample(std::optional<int64_t> rank, Sample sample);
  void tell_namesakes_apart();
  uint32_t function_for(Function function, uint32_t first_line = 0);
  void resolve(int32_t binary, const std::vector<Site*>& sites, const symbols::SearchPaths& paths,
               bool inlines, Warnings& warnings);

  Filter filter_;
  Profile profile_;
  record::Launcher launcher_ = record::Launcher::none;
  uint64_t most_samples_ = 0;
  std::map<int64_t, size_t> members_;
  std::map<std::string, int32_t> binaries_;
  std::map<std::pair<int32_t, uint64_t>, uint32_t> native_sites_;
  std::unordered_map<std::string, uint32_t> named_sites_;
  std::unordered_map<std::string, uint32_t> functions_;
  std::unordered_map<uint64_t, uint32_t> nodes_;
  // By function: what tells a Python one from others of its name and file.
  std::map<uint32_t, std::string> longer_names_;
};

}  // namespace sonde::profile
