// The job's first process. It keeps sonde's terminal, process group and signal settings.
#pragma once

#include <csignal>
#include <optional>
#include <vector>

#include "base/file.h"
#include "launch/preload.h"

namespace sonde::launch {

class Child {
 public:
  // If the program cannot be started, the child says why and exits with 126 or 127.
  Child(const std::vector<std::string>& command, const Environment& variables);
  Child(const Child&) = delete;
  ~Child();

  int pid() const { return pid_; }

  // Passes on the signals that are sent to sonde until the child ends. Returns its wait status.
  int wait();

 private:
  int pid_ = 0;
  sigset_t watched_ = {};
  sigset_t original_mask_ = {};
};

// The exit status that a shell would show.
int shell_status(int wait_status);

}  // namespace sonde::launch
