// Snapshots of live processes, which go on afterwards.
#pragma once

#include "base/error.h"
#include "stacks/model.h"

namespace sonde::stacks {

struct Sampling {
  int64_t count = 3;
  double interval_s = 0.2;
  // Some timeouts start over at each interruption, so frequent snapshots must leave sleepers alone.
  bool wakes_sleepers = true;
  bool takes_values = true;  // In the last snapshot, unless the job was started without.
};

struct Observed {
  int pid = 0;
  std::string file;  // The content of a process file; empty if the process has gone.
};

// Looks at all processes at about the same moments, in a bounded time. `run_folder` is theirs if
// it is known.
std::vector<Observed> observe(const std::vector<int>& pids, const Sampling& sampling,
                              const std::string& run_folder = {});

// A new one each time.
std::string file_name_for(const Observed& observed);

// Throws Error.
void save(const Observed& observed, const std::string& folder);

// Its modules can be opened as the process sees them, for as long as it lives.
Process to_process(const Observed& observed, Warnings& warnings);

}  // namespace sonde::stacks
