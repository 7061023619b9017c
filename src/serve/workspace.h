// The runs that are open, those that were, and the user's settings. Thread-safe.
#pragma once

#include "base/json_fwd.h"
#include "serve/open_run.h"

namespace sonde::serve {

class Workspace {
 public:
  explicit Workspace(symbols::SearchPaths paths) : search_(std::move(paths)) {}

  // Returns its number. One that is open already is loaded again.
  int64_t open(const std::string& path, trace::Period period = {});
  void close(int64_t number);
  // Throws Error.
  std::shared_ptr<OpenRun> find(int64_t number) const;

  // Both throw Error unless `path` is among the recent ones.
  int64_t reopen(const std::string& path);
  void forget(const std::string& path);

  // The open and the recent runs, each a JSON array.
  Json runs_json() const;
  Json recent_json() const;

 private:
  symbols::SearchPaths search_;
  mutable std::mutex mutex_;
  std::map<int64_t, std::shared_ptr<OpenRun>> runs_;
  int64_t next_ = 0;
};

void remove_cache(const std::string& path);

// A page's own storage would not do, since its port differs each time.
std::string read_settings();
void write_settings(const std::string& json);

}  // namespace sonde::serve
