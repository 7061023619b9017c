#include "launch/link/survey.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <set>
#include <thread>

#include "launch/link/folder_link.h"
#include "launch/reserve.h"
#include "stacks/read/live/process_table.h"

namespace sonde::launch {
namespace {

using namespace std::chrono_literals;

class Poll {
 public:
  Poll(const Request& request, std::vector<NodeState> all)
      : request_(request), tickets_{request.ticket} {
    for (const NodeState& state : all)
      interval_ = std::max(interval_, poll_interval(state.job_size));
    for (NodeState& state : all) pending_[state.name] = state;
    take(std::move(all));
  }

  // Each change shows that the others may only be slow.
  void take(std::vector<NodeState> states) {
    for (NodeState& state : states) {
      const auto known = pending_.find(state.name);
      if (known == pending_.end()) continue;
      if (known->second != state) changed_ = Clock::now();
      known->second = state;
      const bool has_answered = tickets_.contains(state.answered[request_.occasion]);
      if (!has_answered && state.phase < NodeState::finished && !is_dead(state)) continue;
      survey_.is_any_running |= has_answered;
      (has_answered || state.phase >= NodeState::finished ? survey_.heard : survey_.silent)
          .push_back(std::move(state));
      pending_.erase(known);
    }
  }

  // Another's later request may replace this one before all have seen it, and serves as well.
  void follow(const Board& board) {
    const uint32_t ticket = board.requests[request_.occasion].ticket;
    has_shown_ |= ticket == request_.ticket;
    if (has_shown_ && ticket != 0) tickets_.insert(ticket);
  }

  bool is_over() const {
    const bool is_sending = std::ranges::any_of(
        pending_, [](const auto& entry) { return entry.second.phase == NodeState::sending; });
    const Seconds patience = request_.occasion == Request::refresh ? 1.5 * interval_
                             : is_sending                          ? 30s
                                          : patience_for(request_) + 2 * interval_;
    return pending_.empty() || Clock::now() - changed_ > patience;
  }

  std::vector<std::string> pending() const {
    std::vector<std::string> names;
    for (const auto& [name, state] : pending_) names.push_back(name);
    return names;
  }

  Survey finish() {
    for (auto& [name, state] : pending_) survey_.silent.push_back(std::move(state));
    return std::move(survey_);
  }

 private:
  // Another `sonde run` there may be about to take its place.
  bool is_dead(const NodeState& state) const {
    return Clock::now() - changed_ > 1s && state.pid_space == own_space_ &&
           kill(state.pid, 0) != 0 && errno == ESRCH;
  }

  Request request_;
  std::set<uint32_t> tickets_;
  bool has_shown_ = false;
  uint32_t own_space_ = record::checksum(as_bytes(stacks::pid_space()));
  Seconds interval_ = 1s;
  Clock::time_point changed_ = Clock::now();
  std::map<std::string, NodeState> pending_;
  Survey survey_;
};

}  // namespace

Seconds poll_interval(int64_t job_size) { return std::clamp<Seconds>(job_size * 200us, 1s, 4s); }

Seconds patience_for(const Request& request) {
  return request.wants_snapshots()
             ? 6s + request.sampling.count * Seconds(request.sampling.interval_s)
             : 3s;
}

job::RankSet Survey::absent_ranks() const {
  int64_t size = 0;
  job::RankSet ranks;
  for (const auto* nodes : {&heard, &silent}) {
    for (const NodeState& node : *nodes) {
      size = std::max<int64_t>(size, node.job_size);
      ranks.add(node.ranks);
    }
  }
  return job::RankSet::between(0, std::max(size - 1, ranks.empty() ? -1 : ranks.last()))
      .without(ranks);
}

Survey await_answers(Link& link, const Request& request,
                     const std::function<void(Seconds)>& pause) {
  Poll poll(request, link.nodes({}));
  for (Seconds wait = 10ms; !poll.is_over(); wait = std::min<Seconds>(1.5 * wait, 250ms)) {
    poll.follow(link.read_board());
    pause(wait);
    poll.take(link.nodes(poll.pending()));
  }
  return poll.finish();
}

Survey ask_nodes(Link& link, const Request& request) {
  std::vector<NodeState> all = link.nodes({});
  if (std::ranges::all_of(all,
                          [](const NodeState& node) { return node.phase == NodeState::ended; }))
    return {std::move(all)};
  link.post(request);
  return await_answers(link, request, [](Seconds time) { std::this_thread::sleep_for(time); });
}

std::vector<std::string> snapshots_in(const std::string& folder) {
  return names_in(folder, record::kSnapshotPrefix, "");
}

void retire_snapshots(const std::string& folder, const std::vector<std::string>& names) {
  for (const std::string& name : names)
    rename(join_path(folder, name).c_str(), join_path(folder, record::earlier_name(name)).c_str());
}

void note_missing(const std::string& folder, const std::vector<NodeState>& nodes,
                  const job::RankSet& absent) {
  std::string text;
  for (const NodeState& node : nodes)
    text += fmt::format("{} {}\n", node.host, node.ranks.without(node.done).text());
  if (!absent.empty()) text += fmt::format("- {}\n", absent.text());
  if (text.empty()) {
    unlink(join_path(folder, record::kMissingName).c_str());
  } else {
    write_evidence(folder, record::kMissingName, text);
  }
}

}  // namespace sonde::launch
