// A job that the viewer has started, all of whose processes can be ended.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace sonde::serve {

// A launcher's ranks have process groups of their own, and outlive a script that is ended. So the
// job runs below a keeper, a process that adopts whatever loses its parent.
class KeptJob {
 public:
  // `command` is a `sonde run`, and both its streams go to `output`. Throws Error.
  KeptJob(const std::vector<std::string>& command, int output);
  KeptJob(const KeptJob&) = delete;
  // What the job has left running on purpose goes on.
  ~KeptJob();

  // The exit status of the `sonde run`, as a shell would give it.
  int await_status();

  // Returns when all of the job is gone. The `sonde run` gets SIGTERM first, so that it takes
  // stacks.
  void stop() const;

 private:
  pid_t keeper_ = 0;
  pid_t supervisor_ = 0;
  Descriptor news_;
};

}  // namespace sonde::serve
