// A run folder or a trace that the user has opened. Thread-safe.
#pragma once

#include <atomic>
#include <thread>

#include "profile/model.h"
#include "trace/timeline.h"
#include "verdict/run.h"

namespace sonde::serve {

class OpenRun {
 public:
  OpenRun(std::string path, symbols::SearchPaths paths, trace::Period period);
  OpenRun(const OpenRun&) = delete;
  ~OpenRun();

  const std::string& path() const { return path_; }
  trace::Period period() const { return period_; }

  struct Status {
    const char* state = "loading";  // Or "ready", "cancelled", "failed", or "none" without a trace.
    double progress = 0;
    std::string error;
  };
  Status status() const;
  void cancel() { is_cancelled_ = true; }

  // Each of these throws Error if the run has no such part.
  const trace::Store& store();
  std::string summary();
  const verdict::Run& evidence();
  const profile::Profile& profile();

  // Of the two before.
  Warnings warnings;

 private:
  void load();

  std::string path_;
  symbols::SearchPaths search_;
  trace::Period period_;

  mutable std::mutex status_mutex_;
  Status status_;
  std::atomic<bool> is_cancelled_ = false;
  std::optional<trace::Timeline> timeline_;

  std::mutex parts_mutex_;
  std::optional<verdict::Run> evidence_;
  std::optional<profile::Profile> profile_;

  std::thread loader_;
};

}  // namespace sonde::serve
