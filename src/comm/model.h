// What one rank has queued in each of its process groups, as PyTorch's flight recorder has it.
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
};

// A send or receive. Its ranks are positions in the group, and absent if the dump has none.
struct Transfer : Call {
  bool is_send = false;
  std::optional<int64_t> self;
  std::optional<int64_t> peer;
  int64_t batch = 0;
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
};

struct Flight {
  std::string source;
  int64_t rank = 0;
  std::vector<Group> groups;
  bool is_whole = false;  // No entry has left the ring, or was left out of the dump.
};

}  // namespace sonde::comm
