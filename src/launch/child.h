// The job's first process. It keeps sonde's terminal, process group and signal settings.
#pragma once

#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <vector>

#include "base/file.h"
#include "launch/preload.h"
#include "launch/witness.h"

namespace sonde::launch {

// sonde ignores these from now on. The job must get them as sonde did.
class IgnoredSignals {
 public:
  explicit IgnoredSignals(std::initializer_list<int> signals);
  void restore() const;

 private:
  std::vector<std::pair<int, sighandler_t>> inherited_;
};

class Child {
 public:
  // `prepare` runs in the child. If the program cannot be started, the child says why and exits
  // with 126 or 127.
  Child(const std::vector<std::string>& command, const Environment& variables,
        const Witness& witness, const std::function<void()>& prepare);
  Child(const Child&) = delete;
  ~Child();

  int pid() const { return pid_; }

  // Its wait status, once it has ended.
  std::optional<int> status();

  struct Signal {
    int number = 0;
    bool is_unpassed = false;  // The job has not had it. Only SIGTERM is left to the caller so.
  };

  // Waits for a signal to sonde, or for `fd` to be readable. It passes a signal on unless the job
  // has had it too.
  Signal wait_for_signal(std::chrono::duration<double> longest, int fd);

  // Whether sonde has had SIGINT.
  bool was_interrupted() const;

  // It and all below it.
  std::vector<int> processes() const;

  // SIGTERM to it and all below it, and SIGKILL to those that are left a little later.
  void end_with_descendants();

 private:
  const Witness& witness_;
  Descriptor signals_;
  bool was_interrupted_ = false;
  int pid_ = 0;
  std::optional<int> status_;
  std::vector<int> strangers_;
  sigset_t watched_ = {};
  sigset_t original_mask_ = {};
};

// Ends sonde by this signal, without a core dump that would replace the job's.
void die_of(int signal);

// The exit status that a shell would show.
int shell_status(int wait_status);

}  // namespace sonde::launch
