// What one rank has queued in each of its process groups, from PyTorch's flight recorder or from
// sonde's record of NCCL, RCCL and HCCL.
#pragma once

#include <map>

#include "job/finding.h"

namespace sonde::comm {

struct Call {
  enum State : uint8_t { scheduled, started, completed };

  std::string name;    // "nccl:all_reduce"
  std::string shapes;  // "Float[4, 8]", of its inputs.
  job::Site site;
  State state = scheduled;
  int64_t order = 0;  // Among all the calls of its rank.
  int64_t queued_ns = 0;
};

// A send or receive. Its ranks are positions in the group, and absent if the dump has none.
struct Transfer : Call {
  bool is_send = false;
  std::optional<int64_t> self;
  std::optional<int64_t> peer;
  int64_t batch = 0;
  std::optional<int64_t> world_peer;  // Where that is known outright.
};

// The recorder's counters, which outlast its ring of entries.
struct Counters {
  int64_t queued = 0;
  int64_t completed = 0;
};

struct Group {
  std::string name;
  // With `ranks`, the same in every member's dump. A name alone may stand for disjoint groups.
  std::string key;
  std::string description;
  job::RankSet ranks;                      // Empty if the dump does not list them.
  std::map<int64_t, Call> collectives;     // By sequence number.
  std::optional<int64_t> last_collective;  // Sends and receives tell it too.
  std::vector<Transfer> open_transfers;
  bool has_transfers = false;  // They overwrite the counters with numbers of their own.
  std::optional<Counters> counters;
  int64_t last_call_ns = 0;
};

struct Flight {
  std::string source;
  int64_t rank = 0;
  std::vector<Group> groups;
  bool is_whole = false;  // No entry has left the ring, or was left out of the dump.

  // Of those that sonde has taken itself.
  int64_t taken_ns = 0;
  bool is_last = false;  // The rank queued nothing after it.
};

// When the latest call of any was queued; 0 if they do not say.
inline int64_t last_call_ns(const std::vector<Flight>& flights) {
  int64_t last = 0;
  for (const Flight& flight : flights) {
    for (const Group& group : flight.groups) last = std::max(last, group.last_call_ns);
  }
  return last;
}

}  // namespace sonde::comm
