// A path that the user has opened, which follows the changes of its files. Thread-safe.
#pragma once

#include "base/json_fwd.h"
#include "serve/evidence.h"
#include "serve/open_trace.h"

namespace sonde::serve {

struct ReadOptions {
  symbols::SearchPaths search;
  std::vector<std::string> source_folders;
  // Has a running job's nodes write what they have seen. It does not wait for that.
  std::function<void(const std::string& folder)> ask_for_samples;
};

// What tells whether the files at a path have changed.
struct Fingerprint {
  static Fingerprint of(const std::string& path);
  bool operator==(const Fingerprint&) const = default;

  uint64_t inode = 0;
  uint64_t bytes = 0;
  size_t hash = 0;
};

class OpenRun {
 public:
  OpenRun(std::string path, const ReadOptions& options, trace::Period period);

  const std::string& path() const { return path_; }
  trace::Period period() const { return period_; }

  // A look that nobody has asked for may spend only a tenth of the time on a run.
  enum Occasion : uint8_t { asked, polled };
  void look_for_changes(Occasion occasion);

  // Both throw Error if the run has no such part.
  std::shared_ptr<Evidence> evidence();
  std::shared_ptr<OpenTrace> trace() const;
  // It changes whenever trace() gives another, and is never that of another run.
  int64_t trace_revision() const;

  // Its entry in the page's list of runs.
  Json json() const;

 private:
  using Clock = std::chrono::steady_clock;

  void show_trace(std::shared_ptr<OpenTrace> trace);
  void renew_trace(Occasion occasion);

  std::string path_;
  const ReadOptions& options_;
  trace::Period period_;
  bool has_evidence_;

  mutable std::mutex mutex_;
  Fingerprint fingerprint_;
  Clock::time_point next_poll_;
  bool is_running_ = false;
  int64_t revision_;
  std::shared_ptr<Evidence> evidence_;
  int64_t trace_revision_;
  std::shared_ptr<OpenTrace> trace_;  // Null if the path cannot be a trace.
  std::shared_ptr<OpenTrace> reloaded_;
  bool is_trace_stale_ = false;

  std::mutex reading_mutex_;  // Held while the evidence is read.
  std::atomic<bool> is_reading_ = false;
};

}  // namespace sonde::serve
