// The job's first process. It keeps sonde's terminal, process group and signal settings.
#pragma once

#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <vector>

#include "base/file.h"
#include "launch/preload.h"

namespace sonde::launch {

class Child {
 public:
  // `prepare` runs in the child. If the program cannot be started, the child says why and exits
  // with 126 or 127.
  Child(const std::vector<std::string>& command, const Environment& variables,
        const std::function<void()>& prepare);
  Child(const Child&) = delete;
  ~Child();

  int pid() const { return pid_; }

  // Its wait status, once it has ended.
  std::optional<int> status();

  // Waits for a signal to sonde, and passes it on. SIGTERM is left to the caller. Returns the
  // signal if it asks the job to end, and otherwise 0.
  int wait_for_signal(std::chrono::duration<double> longest);

  // It and all below it.
  std::vector<int> processes() const;

  // SIGTERM to it and all below it, and SIGKILL to those that are left a little later.
  void end_with_descendants();

 private:
  int pid_ = 0;
  std::optional<int> status_;
  std::vector<int> strangers_;
  sigset_t watched_ = {};
  sigset_t original_mask_ = {};
};

// The exit status that a shell would show.
int shell_status(int wait_status);

}  // namespace sonde::launch
