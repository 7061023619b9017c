// `sonde run`: starts a job with the agent in it, and reports on stderr if it fails or hangs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/catalogue.h"
#include "launch/link/redis.h"
#include "record/profile.h"
#include "record/trace.h"
#include "symbols/search.h"

namespace sonde::launch {

struct JobOptions {
  std::vector<std::string> command;
  std::string folder = record::kDefaultFolder;
  symbols::SearchPaths paths;
  job::Language language = job::Language::english;
  std::optional<double> timeout_s;
  std::optional<double> stall_s;
  bool is_watchdog = false;  // With `stall_s`: any sign of progress counts, and not only output.
  std::string progress;      // With `stall_s`: only lines that match it count as output.
  bool kill_at_stall = false;
  bool log = false;
  bool has_agent = true;
  bool records_comm = true;
  bool records_launches = true;
  bool dumps_device_core = false;
  bool records_values = true;
  bool shares_values = false;  // Through the store.
  std::string job_id;
  std::optional<StoreAddress> store;
  double device_interval_s = 1;  // 0 for no samples.
  std::optional<record::ProfileSettings> profile;
  bool profiles_memory = false;
  std::optional<record::TraceSettings> trace;
  bool has_counters = false;
  bool traces_hip = false;
  bool traces_ascend = false;
  std::vector<std::pair<int64_t, int64_t>> ranks;  // Those to record; empty for all.
};

// Returns the job's exit status, or 124 if it was ended for taking too long.
int run_job(JobOptions options);

}  // namespace sonde::launch
