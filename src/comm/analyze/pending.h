// What each rank has begun and not finished, and which of that needs another rank to act.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "comm/record.h"

namespace sonde::comm {

// One communicator, as all of its members have it.
struct Communicator {
  job::RankSet members;
  std::vector<std::pair<const Record*, const format::Group*>> views;  // By rank.
  bool is_exact = true;  // Its members agree on which one it is.
};

// A sent message that no receive has taken, or is waiting for.
struct Stray {
  int32_t tag = 0;
  uint32_t group = 0;
  uint32_t site = 0;  // In the sender's record.
};

struct Pending {
  const Record* record = nullptr;
  format::Operation operation;
  const format::Call* call = nullptr;
  const Communicator* communicator = nullptr;
  uint32_t group = 0;  // The low half of its key.

  // Where a thread is blocked or polls for it; absent for a request that is merely under way.
  struct Waiter {
    const format::Call* call = nullptr;
    uint32_t site = 0;
    int64_t since_ns = 0;
    int64_t polled_ns = 0;  // The last time; 0 unless it polls.
    bool is_alone = true;   // No other thread of the rank could still communicate.
    bool is_main = false;
  };
  std::optional<Waiter> waiter;

  // Those that have not done their part; null if it may finish without anybody's doing.
  const job::RankSet* awaited = nullptr;
  bool needs_all = true;
  std::optional<Stray> stray;  // Of a receive: what its source sent instead.

  int64_t rank() const { return record->rank(); }
  bool is_collective() const { return operation.sequence != 0; }
  bool is_receive() const { return operation.source != format::kNone; }
  int32_t peer() const { return is_receive() ? operation.source : operation.destination; }
  int32_t tag() const { return is_receive() ? operation.receive_tag : operation.send_tag; }
};

class PendingCalls {
 public:
  // `job` has each rank's record, or null.
  explicit PendingCalls(std::vector<const Record*> job);
  PendingCalls(const PendingCalls&) = delete;

  // In the order of their ranks.
  const std::vector<Pending>& all() const { return all_; }
  std::span<const Pending> of(int64_t rank) const;
  const std::vector<const Record*>& job() const { return job_; }
  const Record* record_of(int64_t rank) const {
    return rank >= 0 && rank < std::ssize(job_) ? job_[rank] : nullptr;
  }

 private:
  void index_groups(const Record& record);
  void collect(const Record& record);
  void add(const Record& record, const format::Operation& operation,
           std::optional<Pending::Waiter> waiter);
  void match_collective(Pending& pending);
  void match_receives(const Record& receiver, std::span<Pending> own);
  void match_send(Pending& pending);
  const job::RankSet* only(int64_t rank);

  std::vector<const Record*> job_;
  std::unordered_map<uint64_t, Communicator> communicators_;
  std::vector<Pending> all_;
  std::map<std::pair<const Communicator*, uint64_t>, job::RankSet> absent_;
  std::deque<job::RankSet> singles_;
  // By receiver: the ranks whose messages it has not all received.
  std::unordered_map<int64_t, std::vector<int64_t>> debts_;
};

}  // namespace sonde::comm
