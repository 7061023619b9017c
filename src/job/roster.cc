#include "job/roster.h"

#include <algorithm>
#include <unordered_map>

namespace sonde::job {
namespace {

constexpr int kWorkerDepth = kFrameworkDepth + 1;

std::string_view short_host(std::string_view host) { return host.substr(0, host.find('.')); }

class RosterMaker {
 public:
  explicit RosterMaker(std::span<const Claim> claims)
      : claims_(claims), identities_(claims.size()), parents_(claims.size(), kNone) {}

  std::pair<Roster, std::vector<Identity>> make() {
    link_parents();
    survey_workers();
    assign_ranks();
    find_helpers();
    find_attempts();
    for (size_t i = 0; i < claims_.size(); ++i) enter(claims_[i], identities_[i]);
    return {std::move(roster_), std::move(identities_)};
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  // Ranks in pid namespaces of their own repeat pids, which then name no parent.
  void link_parents() {
    std::map<std::pair<std::string_view, int64_t>, size_t> by_id;
    for (size_t i = 0; i < claims_.size(); ++i) {
      if (!claims_[i].pid || claims_[i].is_supervisor) continue;
      const auto [entry, is_new] = by_id.try_emplace({claims_[i].host, *claims_[i].pid}, i);
      if (!is_new) entry->second = kNone;
    }
    for (size_t i = 0; i < claims_.size(); ++i) {
      const auto parent = by_id.find({claims_[i].host, claims_[i].parent.value_or(-1)});
      if (parent != by_id.end() && parent->second != i) parents_[i] = parent->second;
    }
  }

  // Workers share a task if their local ranks differ under one outer rank, or under none.
  void survey_workers() {
    std::map<std::pair<std::string_view, int64_t>, int64_t> local_ranks;
    for (const Claim& claim : claims_) {
      if (!claim.local_rank) continue;
      const auto known =
          local_ranks.try_emplace({claim.host, claim.rank.value_or(-1)}, *claim.local_rank).first;
      workers_share_tasks_ |= !claim.rank || known->second != claim.local_rank;
      per_node_ = std::max(per_node_, *claim.local_rank + 1);
      if (!claim.rank && !claim.node_rank) guessed_nodes_[claim.host] = 0;
    }
    int64_t number = 0;
    for (auto& [host, node] : guessed_nodes_) node = number++;
    roster_.has_guessed_nodes = number > 1;
  }

  int depth_of(const Claim& claim) const {
    if (claim.local_rank && (workers_share_tasks_ || claim.depth == kFrameworkDepth))
      return kWorkerDepth;
    return claim.rank ? claim.depth : -1;
  }

  std::optional<int64_t> rank_of(const Claim& claim) const {
    if (!workers_share_tasks_ || !claim.local_rank) return claim.rank;
    const std::optional<int64_t> node = claim.node_rank ? claim.node_rank : claim.rank;
    return (node ? *node : guessed_nodes_.at(claim.host)) * per_node_ + *claim.local_rank;
  }

  // Only the innermost launcher's ranks are the job's: under srun torchrun, Slurm numbers nodes.
  // A dump that has only a label for its rank may be of any launcher.
  void assign_ranks() {
    int innermost = 0;
    for (const Claim& claim : claims_) innermost = std::max(innermost, depth_of(claim));
    roster_.launcher_warns = innermost == kWorkerDepth;
    for (size_t i = 0; i < claims_.size(); ++i) {
      const int depth = depth_of(claims_[i]);
      if ((depth == innermost || depth == 0) && rank_of(claims_[i]) < kLargestJob)
        identities_[i].rank = rank_of(claims_[i]);
    }
    for (const size_t parent : parents_) {
      if (parent != kNone && claims_[parent].has_changed_rank) identities_[parent].rank.reset();
    }
  }

  // A child that was forked before its parent's rank showed in the environment has none of its own.
  void find_helpers() {
    constexpr int kMostGenerations = 16;
    for (size_t i = 0; i < claims_.size(); ++i) {
      Identity& own = identities_[i];
      const bool is_dispatched = parents_[i] != kNone && claims_[parents_[i]].has_changed_rank;
      own.is_helper = own.rank && claims_[i].is_inherited && !is_dispatched;
      size_t above = parents_[i];
      for (int n = 0; above != kNone && !identities_[above].rank && n < kMostGenerations; ++n)
        above = parents_[above];
      const std::optional<int64_t> theirs = above == kNone ? std::nullopt : identities_[above].rank;
      if (theirs && (!own.rank || own.rank == theirs)) own = {theirs, true};
    }
  }

  // The processes that one parent started together, in the order of their starts.
  std::vector<std::vector<size_t>> find_launches() const {
    std::vector<size_t> order;
    for (size_t i = 0; i < claims_.size(); ++i) {
      if (identities_[i].rank && !identities_[i].is_helper && claims_[i].start_ns &&
          !claims_[i].is_supervisor)
        order.push_back(i);
    }
    std::ranges::stable_sort(order, {}, [&](size_t i) { return claims_[i].start_ns; });
    std::vector<std::vector<size_t>> launches;
    std::map<std::pair<std::string_view, int64_t>, std::pair<size_t, std::set<int64_t>>> open;
    for (const size_t i : order) {
      auto& [number, ranks] = open[{claims_[i].host, claims_[i].parent.value_or(0)}];
      if (ranks.empty() || ranks.contains(*identities_[i].rank)) {
        number = launches.size();
        launches.emplace_back();
        ranks.clear();
      }
      ranks.insert(*identities_[i].rank);
      launches[number].push_back(i);
    }
    return launches;
  }

  // An attempt begins when a rank starts again after its earlier process was last seen.
  void find_attempts() {
    std::unordered_map<int64_t, size_t> holders;
    std::vector<bool> is_placed(claims_.size());
    for (const std::vector<size_t>& launch : find_launches()) {
      const auto restarts_a_rank = [&](size_t i) {
        const auto holder = holders.find(*identities_[i].rank);
        return holder != holders.end() && claims_[holder->second].seen_ns <= claims_[i].start_ns;
      };
      if (std::ranges::any_of(launch, restarts_a_rank)) {
        roster_.restarts_ns.push_back(*claims_[launch[0]].start_ns);
        holders.clear();
      }
      for (const size_t i : launch) {
        holders[*identities_[i].rank] = i;
        identities_[i].attempt = roster_.last_attempt();
        is_placed[i] = true;
      }
    }
    for (size_t i = 0; i < claims_.size(); ++i) {
      if (is_placed[i]) continue;
      identities_[i].attempt =
          identities_[i].is_helper && parents_[i] != kNone && is_placed[parents_[i]]
              ? identities_[parents_[i]].attempt
              : roster_.attempt_at(claims_[i].seen_ns.value_or(INT64_MAX));
    }
  }

  void enter(const Claim& claim, const Identity& identity) {
    if (claim.pid && !claim.is_supervisor)
      roster_.by_pid.emplace(*claim.pid, std::pair(std::string(claim.host), identity));
    roster_.counted_restarts = std::max(roster_.counted_restarts, claim.restarts);
    if (!identity.rank || identity.attempt != roster_.last_attempt()) return;
    roster_.ranks.add(*identity.rank);
    if (!claim.host.empty()) roster_.hosts.try_emplace(*identity.rank, claim.host);
    // Where workers share a task, the outer launcher's size may count tasks.
    if (!workers_share_tasks_ || !claim.rank)
      roster_.size = std::max(roster_.size, std::min(claim.job_size, kLargestJob));
  }

  std::span<const Claim> claims_;
  std::vector<Identity> identities_;
  std::vector<size_t> parents_;
  Roster roster_;

  bool workers_share_tasks_ = false;
  int64_t per_node_ = 1;
  std::map<std::string_view, int64_t> guessed_nodes_;
};

}  // namespace

int64_t Roster::attempt_at(int64_t time_ns) const {
  return std::ranges::upper_bound(restarts_ns, time_ns) - restarts_ns.begin();
}

const Identity* Roster::find(std::string_view host, int64_t pid) const {
  const Identity* found = nullptr;
  for (auto [entry, end] = by_pid.equal_range(pid); entry != end; ++entry) {
    const auto& [own_host, identity] = entry->second;
    if (!host.empty() && short_host(host) != short_host(own_host)) continue;
    if (found != nullptr) return nullptr;
    found = &identity;
  }
  return found;
}

std::pair<Roster, std::vector<Identity>> make_roster(std::span<const Claim> claims) {
  return RosterMaker(claims).make();
}

}  // namespace sonde::job
