// `sonde collect`: brings a job's evidence into one folder.
#pragma once

#include "launch/link/redis.h"
#include "launch/link/survey.h"

namespace sonde::launch {

struct Collected {
  struct Missing {
    std::string host;  // Empty for ranks that no node has ever had.
    job::RankSet ranks;
    std::string why;
  };

  std::vector<std::string> hosts;
  std::vector<Missing> missing;
};

// A job that still runs is asked for snapshots first. Throws Error.
Collected collect_from_store(const StoreAddress& store, const std::string& job_id,
                             const std::string& folder, Warnings& warnings);

struct Hosts {
  enum Via : uint8_t { ssh, srun, kubectl };

  std::vector<std::string> names;
  Via via = ssh;
  std::vector<std::string> options;  // For that program.
  std::string folder;                // There.
  Seconds patience{120};
};

// Needs only tar there. Throws Error.
Collected collect_from_hosts(const Hosts& hosts, const std::string& folder, Warnings& warnings);

// Of "a,b" or Slurm's "node[01-03,07]". Throws UsageError.
std::vector<std::string> expand_hosts(std::string_view list);

}  // namespace sonde::launch
