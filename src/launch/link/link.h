// How the nodes of one job talk to each other: through a shared folder, or through a store. Both
// are polled, since network file systems do not notify, and no two clocks are ever compared.
#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>

#include "job/rank_set.h"
#include "stacks/read/live/observe.h"

namespace sonde::launch {

using Seconds = std::chrono::duration<double>;
using Clock = std::chrono::steady_clock;

// What one asks of every `sonde run` of the job.
struct Request {
  // The first three ask for snapshots, and the last for the samples that are not written yet.
  enum Occasion : uint8_t { look, failure, timeout, roll_call, refresh, kOccasions };
  // Once the snapshots are collected the job may be ended, and once they are reported sonde may
  // exit.
  enum Stage : uint8_t { asked, collected, reported };

  uint32_t ticket = 0;  // 0 if nothing is asked.
  Occasion occasion = look;
  stacks::Sampling sampling;
  Stage stage = asked;
  uint32_t job = 0;  // Its key. A request that only looks may have 0, for any job.

  bool wants_snapshots() const { return occasion <= timeout; }
  bool is_last() const { return occasion == failure || occasion == timeout; }
};

using Tickets = std::array<uint32_t, Request::kOccasions>;

struct Board {
  std::array<Request, Request::kOccasions> requests;  // The latest of each occasion.
  uint32_t progress = 0;                              // Changes whenever the job has advanced.
  uint32_t epoch = 0;  // Changes when what was announced may have been lost.
};

// What a node's watcher tells of the `sonde run`s there.
struct NodeState {
  // A `finished` node has taken its last snapshots. That answers every request.
  enum Phase : uint8_t { running, sending, finished, ended };

  std::string name;  // Fit for a file's.
  std::string host;
  uint32_t folder = 0;  // Nodes with the same id share one.
  uint32_t pid_space = 0;
  int32_t pid = 0;
  Phase phase = running;
  Tickets answered = {};
  int32_t answers = 0;  // Grows while its members answer, so that others wait on.
  int32_t unseen = 0;   // Members that missed the roll call, or do not watch their output.
  int32_t job_size = 0;
  job::RankSet ranks;
  job::RankSet seen;  // At the roll call, or ended.
  job::RankSet done;  // Ended.

  bool operator==(const NodeState&) const = default;
};

// Each is one line. What is damaged gives no request, or no state.
std::string to_text(const Request& request);
std::string to_text(const NodeState& state);
Request parse_request(std::string_view text, Request::Occasion occasion);
std::optional<NodeState> parse_node_state(std::string_view text);

// Never 0.
uint32_t new_ticket();

// Everything throws Error if the link is down.
class Link {
 public:
  virtual ~Link() = default;

  // One operation, since every node does it all the time.
  virtual Board read_board() = 0;
  virtual void post(const Request& request) = 0;
  virtual void post_progress(uint32_t word) = 0;

  // True for exactly one caller of each `event`.
  virtual bool claim(const std::string& event) = 0;

  virtual void announce(const NodeState& state) = 0;
  // Those that are named, or else all.
  virtual std::vector<NodeState> nodes(const std::vector<std::string>& names) = 0;

  // A folder holds the evidence already.
  virtual void put_evidence(const std::string& /*node*/, const std::string& /*bundle*/) {}
  // For each node, its bundle or nothing.
  virtual std::vector<std::string> get_evidence(const std::vector<std::string>& nodes) {
    return std::vector<std::string>(nodes.size());
  }
};

}  // namespace sonde::launch
