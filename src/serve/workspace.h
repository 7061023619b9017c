// The runs that are open, and those that were. Thread-safe.
#pragma once

#include "base/json_fwd.h"
#include "serve/open_run.h"

namespace sonde::serve {

class Workspace {
 public:
  explicit Workspace(ReadOptions options) : options_(std::move(options)) {}

  // Returns its number. Each part of a trace is a run of its own. One that is open already is
  // loaded again, and so is `replaced`.
  int64_t open(const std::string& path, trace::Period period = {},
               std::optional<int64_t> replaced = {});
  void close(int64_t number);
  void look_for_changes(OpenRun::Occasion occasion,
                        const std::function<bool(int64_t)>& is_wanted) const;
  // Throws Error.
  std::shared_ptr<OpenRun> find(int64_t number) const;

  // Both throw Error unless `path` is among the recent ones.
  int64_t reopen(const std::string& path);
  void forget(const std::string& path);

  // The open and the recent runs, each a JSON array.
  Json runs_json() const;
  Json recent_json() const;

 private:
  ReadOptions options_;
  mutable std::mutex mutex_;
  std::map<int64_t, std::shared_ptr<OpenRun>> runs_;
  int64_t next_ = 0;
  mutable std::map<std::string, uint64_t> recent_sizes_;
};

void remove_cache(const std::string& path);

}  // namespace sonde::serve
