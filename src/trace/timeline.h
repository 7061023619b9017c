// The timeline of some files and folders. Its store is built once, and then found in the cache.
#pragma once

#include "trace/store/store.h"

namespace sonde::trace {

// The traces at or below a path.
std::vector<std::string> find_traces(const std::string& path, Warnings& warnings);

class Timeline {
 public:
  // Throws Error if there is no trace.
  explicit Timeline(const std::vector<std::string>& paths, Period period = {});

  // `on_progress` gets the fraction that is done, and may throw to cancel. Throws Error.
  const Store& store(const std::function<void(double)>& on_progress = {});

  // A result that is kept beside the store. Reading gives an empty text if there is none.
  std::string read_cached(std::string_view suffix) const;
  void write_cached(std::string_view suffix, std::string_view content);

  // It changes with the files' content.
  size_t stamp() const { return stamp_; }

  // The common prefix of its files in the cache. It depends only on the paths.
  static std::string cache_prefix(const std::vector<std::string>& paths);

 private:
  void build(const std::string& path, const std::function<void(double)>& on_progress);
  void prune_cache() const;

  std::vector<std::string> paths_;
  Period period_;
  Warnings warnings_;
  std::vector<std::string> files_;
  uint64_t bytes_ = 0;
  size_t stamp_ = 0;
  std::string stem_;  // Its cache files' path without the suffix; empty if it is not cached.
  std::unique_ptr<Store> store_;
};

}  // namespace sonde::trace
