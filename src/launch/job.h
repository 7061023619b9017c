// `sonde run`: starts a job with the agent in it, and reports on stderr if it fails.
#pragma once

#include <string>
#include <vector>

#include "symbols/search.h"

namespace sonde::launch {

struct JobOptions {
  std::vector<std::string> command;
  std::string folder = "sonde.data";
  symbols::SearchPaths paths;
};

// Returns the job's exit status.
int run_job(const JobOptions& options);

}  // namespace sonde::launch
