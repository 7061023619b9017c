// One request to all nodes of a job, and who has answered it.
#pragma once

#include <functional>

#include "launch/link/link.h"

namespace sonde::launch {

// How often a node looks at the board. It is longer in a large job, to spare the server.
Seconds poll_interval(int64_t job_size);

// How long a node waits for the next of its members to answer.
Seconds patience_for(const Request& request);

struct Survey {
  std::vector<NodeState> heard;  // They have answered, or had finished.
  std::vector<NodeState> silent;
  bool is_any_running = false;

  // Those of the job that no node has ever had.
  job::RankSet absent_ranks() const;
};

// Returns when all have answered or ended, or have let a bounded time pass. The request is posted
// already. `pause` is called to wait. Throws Error if the link does.
Survey await_answers(Link& link, const Request& request, const std::function<void(Seconds)>& pause);

// For one who is no part of the job: posts the request, unless all nodes have ended, and awaits it.
Survey ask_nodes(Link& link, const Request& request);

// Snapshots from before a request must go, or a rank that has died would still seem alive.
std::vector<std::string> snapshots_in(const std::string& folder);
void retire_snapshots(const std::string& folder, const std::vector<std::string>& names);

// Says in the folder whose evidence it lacks. Throws Error.
void note_missing(const std::string& folder, const std::vector<NodeState>& nodes,
                  const job::RankSet& absent);

}  // namespace sonde::launch
