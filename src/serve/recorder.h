// Runs the command that was given on the command line, when the page asks. Thread-safe.
#pragma once

#include <condition_variable>

#include "serve/kept_job.h"
#include "serve/workspace.h"

namespace sonde::serve {

class Recorder {
 public:
  Recorder(std::vector<std::string> command, Workspace& workspace)
      : command_(std::move(command)), workspace_(workspace) {}

  // Throws Error if there is no command, or it is still running.
  void start(bool trace, bool profile);
  // It does not wait.
  void stop();
  void await_end();

  // Null if there is no command.
  Json json();

 private:
  void follow(Descriptor output);
  void read_output(int output);

  std::vector<std::string> command_;
  Workspace& workspace_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::optional<KeptJob> job_;
  std::thread stopper_;
  bool is_stopping_ = false;
  std::atomic<bool> is_stopped_ = false;
  std::string folder_;
  std::string log_;
  std::string outcome_;
  std::optional<int64_t> status_;
  std::optional<int64_t> live_run_;
  std::optional<int64_t> run_;
};

}  // namespace sonde::serve
