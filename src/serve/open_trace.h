// One loading of a run's traces, which goes on in the background. Thread-safe.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "trace/analyze/collectives.h"
#include "trace/timeline.h"

namespace sonde::serve {

class OpenTrace {
 public:
  enum State : uint8_t { loading, ready, cancelled, failed, none, unchanged };
  static constexpr const char* kStateNames[] = {"loading", "ready", "cancelled",
                                                "failed",  "none",  "unchanged"};

  struct Status {
    State state = loading;
    double progress = 0;
    std::string error;
    size_t stamp = 0;  // Of the files.
    std::chrono::steady_clock::duration elapsed = {};
  };

  // It stops as `unchanged` if the files still have `known_stamp`.
  OpenTrace(std::string path, trace::Period period, size_t known_stamp = 0);
  OpenTrace(const OpenTrace&) = delete;
  ~OpenTrace();

  Status status() const;
  std::chrono::steady_clock::time_point start() const { return start_; }
  void cancel() { is_cancelled_ = true; }

  // Each of these throws Error unless it is ready.
  const trace::Store& store();
  std::string summary();
  const trace::Survey& survey();
  // The events of each collective that several ranks have, the last to come first.
  const std::vector<std::vector<uint64_t>>& collectives();

 private:
  void load(trace::Period period, size_t known_stamp);
  void report(State state, double progress = 0, std::string error = {});

  std::string path_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  mutable std::mutex status_mutex_;
  Status status_;
  std::atomic<bool> is_cancelled_ = false;
  std::optional<trace::Timeline> timeline_;

  std::recursive_mutex parts_mutex_;
  trace::Selection everything_;
  std::optional<trace::Survey> survey_;
  std::optional<std::vector<std::vector<uint64_t>>> collectives_;

  std::thread loader_;
};

}  // namespace sonde::serve
