// Runs the command that was given on the command line, when the page asks. Thread-safe.
#pragma once

#include "serve/workspace.h"

namespace sonde::serve {

class Recorder {
 public:
  Recorder(std::vector<std::string> command, Workspace& workspace)
      : command_(std::move(command)), workspace_(workspace) {}

  // Throws Error if there is no command, or it is still running.
  void start(bool trace, bool profile);
  void stop() const;

  // Null if there is no command.
  Json json() const;

 private:
  void await(Descriptor output, const std::string& folder);

  std::vector<std::string> command_;
  Workspace& workspace_;
  mutable std::mutex mutex_;
  pid_t child_ = 0;
  std::string log_;
  std::optional<int64_t> status_;
  std::optional<int64_t> run_;
};

}  // namespace sonde::serve
