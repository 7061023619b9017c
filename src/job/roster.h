// Who a job consists of: its attempts, ranks, processes and devices.
#pragma once

#include <map>
#include <set>
#include <span>

#include "job/finding.h"

namespace sonde::job {

// What one process's records say of it. A rank of an outer launcher, or a local one, is not yet a
// rank of the job.
struct Claim {
  std::string_view host;
  std::optional<int64_t> pid;
  std::optional<int64_t> parent;
  std::optional<int64_t> start_ns;  // Only if the process recorded its own start.
  std::optional<int64_t> seen_ns;   // When it was last known to be alive.

  std::optional<int64_t> rank;
  std::optional<int64_t> local_rank;
  std::optional<int64_t> node_rank;
  int depth = 0;  // Of the launcher that gave `rank`; kFrameworkDepth is the innermost.
  int64_t job_size = 0;
  int64_t restarts = 0;
  bool is_inherited = false;
  bool has_changed_rank = false;  // As a script does that sets RANK for each child in turn.
  bool is_supervisor = false;     // It is a `sonde run`.
};

constexpr int kFrameworkDepth = 3;

struct Identity {
  std::optional<int64_t> rank;  // Launchers have none.
  bool is_helper = false;
  int64_t attempt = 0;
};

struct Roster {
  // Of the last attempt.
  RankSet ranks;     // Those of which something is known.
  int64_t size = 0;  // How many there should be; 0 if that is not known.
  std::map<int64_t, std::string> hosts;

  // When each attempt after the first began.
  std::vector<int64_t> restarts_ns;
  // Restarts that the launcher counted, also those whose records are elsewhere.
  int64_t counted_restarts = 0;

  std::multimap<int64_t, std::pair<std::string, Identity>> by_pid;
  std::set<std::pair<std::string, int64_t>> unused_devices;

  bool has_output = false;  // Some log of the job was read.
  // PyTorch's launchers send SIGTERM before SIGKILL; some of MPI's do not.
  bool launcher_warns = false;
  // Nothing said which node is which, so they are numbered in the order of their names.
  bool has_guessed_nodes = false;

  int64_t last_attempt() const { return std::ssize(restarts_ns); }
  int64_t attempt_at(int64_t time_ns) const;

  // Pids repeat across hosts and containers, so this is null unless exactly one process fits.
  // An empty `host` is any host; a domain after its name does not count.
  const Identity* find(std::string_view host, int64_t pid) const;
};

// The roster, and who each claim's process is in it.
std::pair<Roster, std::vector<Identity>> make_roster(std::span<const Claim> claims);

}  // namespace sonde::job
