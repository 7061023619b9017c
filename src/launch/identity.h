// Which job a `sonde run` belongs to, and which part of it it watches.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "launch/link/redis.h"
#include "record/rank.h"

namespace sonde::launch {

using record::own_rank;

constexpr const char* kJobVariable = "SONDE_JOB";

struct JobIdentity {
  // `given` is the value of --job, if any. Throws UsageError if it is no fit id.
  explicit JobIdentity(const std::string& given = {});

  std::string id;      // As users know it: the given one or the launcher's; empty if there is none.
  std::string marker;  // The same for all `sonde run`s of one start of the job.
  uint32_t key = 0;    // Stands for that start in requests. Never 0.
  bool has_peers = false;
  std::string seat;  // This one's place among them, which is the same when the job starts again.
};

// The ranks whose output passes through this `sonde run`, out of `job_size`. There are none if it
// is around the launcher of the whole job.
struct Share {
  int32_t job_size = 0;  // First, so that the greater share is the one that knows of more.
  int32_t first = -1;
  int32_t last = -1;

  auto operator<=>(const Share&) const = default;
};

// `pids` are the job's processes here, whose variables may show that they are a part of more.
Share own_share(std::span<const int> pids = {});

// That of --store, or else of SONDE_STORE. Its password is then gone from this process's command
// line and variables, as the job would inherit them and as /proc shows them. Throws UsageError.
std::optional<StoreAddress> chosen_store(const std::string& given);

// Where /proc reads this process's command line.
std::span<char> own_command_line();

}  // namespace sonde::launch
