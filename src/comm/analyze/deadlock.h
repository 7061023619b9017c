// Whether the waits can never end, and which rank has then left the common course.
#pragma once

#include "comm/analyze/pending.h"

namespace sonde::comm {

// The calls in which ranks are blocked until others act.
std::vector<const Pending*> blocked_calls(const PendingCalls& pending);

// Some rank waits, and all that are awaited wait too, or have left MPI.
bool is_deadlock(const PendingCalls& pending);

// And none of them may have another thread that could still end it.
bool is_proven_deadlock(const PendingCalls& pending);

// Ranks that made one collective differently from most of its members.
struct Mismatch {
  struct Side {
    job::RankSet ranks;
    const Record* record = nullptr;  // Of the first of them.
    format::Group::Collective call;
  };

  const Communicator* communicator = nullptr;
  uint64_t sequence = 0;
  std::vector<Side> sides;  // The largest first.
  // Of two equal sides, the second has called from a place that fewer ranks use.
  bool is_second_rarer = false;
};

// The first of each communicator of which some member is blocked.
std::vector<Mismatch> find_mismatches(const PendingCalls& pending);

// In a deadlock, the rank that is out of step.
struct Oddity {
  enum Kind : uint8_t {
    sent_other,     // It sent another tag, or in another communicator, than most do.
    expects_other,  // It waits for such a message.
    went_on,        // It went on without doing what `waiting` needs.
    waits_alone,    // It waits for what ranks that are like most others never do.
    misdirected,    // It sent what `waiting` needs to another rank.
    unanswered,     // It has answered the rank of `waiting` less often than its like have.
  };

  Kind kind;
  int64_t rank;
  const Pending* waiting;
  bool is_clear = false;  // Other ranks do the same thing the other way.
  // With `went_on`: a call that most ranks made more often than it, in one of their records.
  const Record* model = nullptr;
  uint32_t skipped = 0;
  int64_t other = 0;  // That rank, or the number of answers that are missing.
};

std::vector<Oddity> find_oddities(const PendingCalls& pending);

}  // namespace sonde::comm
