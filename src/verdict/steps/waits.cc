// Step 3, where ranks wait: the suspects are those who wait for nobody, and a cycle is a deadlock.
#include "job/runtimes.h"
#include "verdict/steps/wait_graph.h"

namespace sonde::verdict {
namespace {

using Node = WaitGraph::Node;
using Nodes = std::vector<const Node*>;
using Cause = Explanation::Cause;

// It cannot go on, whatever the others do.
bool is_trapped(const Finding& position) { return position.kind <= Kind::stopped; }

// Positions of one tier are equally telling.
int tier_of(const Finding& position) {
  if (is_trapped(position)) return 0;
  if (position.kind <= Kind::spinning)
    return position.site.is_in_users_code() || position.kind < Kind::stuck ? 1 : 2;
  if (is(position, Kind::finished)) return 3;
  if (is(position, Kind::blocked, Kind::busy, Kind::seen))
    return position.site.is_in_users_code() ? 4 : 5;
  return 6;
}

bool waits_for_ranks(const Node& node) {
  return node.wait != nullptr &&
         !is(*node.wait, Kind::waits_for_device, Kind::waits_for_worker, Kind::waits_for_child);
}

// Causes that say the same, the smallest group first.
std::vector<std::vector<Cause>> group_alike(std::vector<Cause> causes) {
  std::map<std::string, size_t> numbers;
  std::vector<std::vector<Cause>> groups;
  for (Cause& cause : causes) {
    const auto [entry, is_new] = numbers.try_emplace(job::likeness(cause.finding), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(std::move(cause));
  }
  std::ranges::stable_sort(
      groups, {}, [](const auto& group) { return std::pair(group.size(), group[0].finding.kind); });
  return groups;
}

// Of ranks that wait for each other in collectives, one alone in a wider group has left out the
// narrower one in which it is awaited.
auto find_furthest_ahead(const std::vector<std::vector<Cause>>& groups) {
  const auto members = [](const std::vector<Cause>& group) {
    const int64_t* count = group[0].finding.argument<int64_t>("members");
    return count != nullptr ? *count : 0;
  };
  const auto widest = std::ranges::max_element(groups, {}, members);
  const bool is_alone = groups.size() > 1 && widest->size() == 1 &&
                        std::ranges::count(groups, members(*widest), members) == 1;
  return is_alone && std::ranges::count(groups, 0, members) == 0 ? widest : groups.end();
}

class WaitSearch {
 public:
  WaitSearch(const Ending& ending, const Findings& relevant)
      : ending_(ending), relevant_(relevant), graph_(relevant) {
    waiters_ = std::ranges::count_if(graph_.nodes(), waits_for_ranks);
    is_complete_ = first_of(relevant, Kind::unheard, Kind::undumped, Kind::unrecorded,
                            Kind::nodes_missing, Kind::tasks_missing) == nullptr;
    // A rank that has ended without saying why may have been waiting too.
    if (ending.how == Ending::failed || ending.how == Ending::cancelled) {
      waiters_ += std::ranges::count_if(relevant, [](const Finding* f) {
        return f->kind_class() == KindClass::end && is_of_rank(*f) && !is(*f, Kind::got_sigterm);
      });
    }
  }

  Explanation run() const {
    const bool has_known_waits = std::ranges::any_of(graph_.nodes(), [](const Node& node) {
      return node.waits_for_known() &&
             !is(*node.wait, Kind::waits_for_lock, Kind::waits_for_worker);
    });
    Explanation explanation = has_known_waits ? follow_known_waits() : compare_positions();
    explanation.has_waiters |= waiters_ > 0;
    explanation.is_hang = true;
    return explanation;
  }

 private:
  template <typename Matches>
  Nodes nodes_where(const Matches& matches) const {
    Nodes found;
    for (const Node& node : graph_.nodes()) {
      if (matches(node)) found.push_back(&node);
    }
    return found;
  }

  // Any other wait for a device may be for a collective, and so for another rank.
  bool waits_for_own_kernel(const Node& node) const {
    const auto is_own = [&](const Finding* f) {
      const auto* kernel = f->argument<std::string>("kernel");
      return is(*f, Kind::kernel_unfinished) && f->subject.ranks.contains(node.rank.value_or(-1)) &&
             kernel != nullptr && !job::is_communication_kernel(*kernel);
    };
    return node.wait != nullptr && is(*node.wait, Kind::waits_for_device) &&
           std::ranges::any_of(relevant_, is_own);
  }

  // Each rank that others are known to wait for, and that itself waits for nobody, is a cause.
  Explanation follow_known_waits() const {
    Nodes ends = nodes_where([](const Node& node) {
      if (node.position != nullptr && node.position->kind >= Kind::stopped &&
          node.position->kind < Kind::mismatched)
        return true;
      const bool is_needed =
          node.waiters > 0 || (node.position != nullptr && node.position->kind <= Kind::mismatched);
      return is_needed && !node.waits_for_known() &&
             (node.position != nullptr || node.wait != nullptr);
    });
    const auto is_unknown = [&](const Node* node) {
      return node->position != nullptr && is(*node->position, Kind::undumped, Kind::unrecorded) &&
             !waits_for_own_kernel(*node);
    };
    if (!std::ranges::all_of(ends, is_unknown)) std::erase_if(ends, is_unknown);
    if (ends.empty()) return explain_cycle();
    Explanation explanation{.support = Explanation::leading};
    for (const Node* node : ends)
      explanation.causes.push_back(
          node->as_cause(node->position != nullptr && !waits_for_own_kernel(*node) ? *node->position
                                                                                   : *node->wait));
    std::ranges::stable_sort(explanation.causes, {}, [](const Cause& c) { return c.finding.kind; });
    const Finding& first = explanation.causes[0].finding;
    const bool is_inferred = std::ranges::any_of(relevant_, [](const Finding* f) {
      return f->waits_for.is_known() && f->basis != job::Basis::recorded;
    });
    if (is_unknown(ends[0]) || is(first, Kind::working)) {
      explanation.support = Explanation::none;
      if (std::ssize(ends) > waiters_) explanation.causes.clear();
      explanation.doubt = {is(first, Kind::working)      ? "doubt.progress"
                           : is(first, Kind::unrecorded) ? "doubt.unrecorded"
                                                         : "doubt.undumped"};
    } else if (ends.size() == 1 && is_complete_ && !is_inferred) {
      explanation.support = Explanation::sole;
    }
    if (is_out_of_step(first)) {
      for (const Node* node : graph_.cycle()) explanation.cycle.add(RankSet::of(node->rank));
    }
    return explanation;
  }

  // Where a cycle has an odd one out, that one is the suspect.
  Explanation explain_cycle() const {
    Explanation explanation{.support = Explanation::leading, .headline = {"headline.cycle"}};
    std::vector<Cause> waits;
    for (const Node* node : graph_.cycle()) {
      if (node->rank) explanation.cycle.add(*node->rank);
      waits.push_back(node->as_cause(*node->wait));
    }
    if (waits.empty()) return {};
    explanation.headline = {
        explanation.cycle.size() == 1 ? "headline.self-cycle" : "headline.cycle",
        {{"ranks", explanation.cycle}}};
    std::vector<std::vector<Cause>> groups = group_alike(std::move(waits));
    const auto is_proven = [](const Node* node) {
      return node->wait->basis == job::Basis::recorded && node->wait->waits_for.needs_all &&
             is(*node->wait, Kind::waits_for_message, Kind::waits_in_collective);
    };
    if (groups.size() > 1 && groups[0].size() < groups[1].size()) {
      groups.resize(1);
    } else if (const auto ahead = find_furthest_ahead(groups); ahead != groups.end()) {
      groups = {*ahead};
    } else if (std::ranges::all_of(graph_.cycle(), is_proven)) {
      explanation.support = Explanation::sole;
    }
    for (std::vector<Cause>& group : groups)
      std::ranges::move(group, std::back_inserter(explanation.causes));
    return explanation;
  }

  // Stacks show who waits, but not for whom: so for those who do not.
  Explanation compare_positions() const {
    Nodes free = nodes_where([&](const Node& node) {
      return node.position != nullptr &&
             (node.wait == nullptr || node.position->kind <= Kind::mismatched) &&
             (waiters_ > 0 || !is(*node.position, Kind::finished));
    });
    if (free.empty()) return explain_all_waiting();
    const auto tier = [](const Node* node) { return tier_of(*node->position); };
    const int best = tier(*std::ranges::min_element(free, {}, tier));
    const bool has_progress = std::ranges::any_of(
        free, [](const Node* node) { return is(*node->position, Kind::working, Kind::busy); });
    const size_t free_count = free.size();
    std::erase_if(free, [&](const Node* node) { return tier(node) != best; });
    std::vector<Cause> causes;
    for (const Node* node : free) causes.push_back(node->as_cause(*node->position));
    Explanation explanation = choose_among(group_alike(std::move(causes)), free_count);
    const Finding& first = explanation.causes[0].finding;
    const bool is_outnumbered = std::ssize(free) > waiters_;
    if (is(first, Kind::working) || (is(first, Kind::busy) && is_outnumbered))
      return {.headline = {"headline.progress"}, .doubt = {"doubt.progress"}};
    if (is_trapped(first)) {
      if (!is(first, Kind::stopped) && is_of_rank(first)) explanation.cycle = first.subject.ranks;
    } else if (has_progress && !is(first, Kind::busy)) {
      explanation.support =
          std::min(explanation.support, waiters_ > 0 ? Explanation::weak : Explanation::none);
      explanation.doubt = {"doubt.progress"};
    }
    return explanation;
  }

  Explanation choose_among(std::vector<std::vector<Cause>> groups, size_t free_count) const {
    const Finding& first = groups[0][0].finding;
    const bool is_trap = is_trapped(first);
    const bool is_odd_one = groups.size() > 1 && groups[0].size() < groups[1].size();
    Explanation explanation{.support = Explanation::leading};
    if (is_odd_one && !is_trap && std::cmp_greater(groups.back().size(), waiters_)) {
      groups.resize(1);
      explanation.has_waiters = is_of_rank(first);
    } else if (groups.size() > 1 && waiters_ == 0 && !is_trap) {
      explanation.support = Explanation::none;
      explanation.doubt = {"doubt.several"};
    } else if (is_trap ? groups.size() == 1 : free_count == 1 && is_complete_) {
      explanation.support = Explanation::sole;
    }
    for (std::vector<Cause>& group : groups)
      std::ranges::move(group, std::back_inserter(explanation.causes));
    return explanation;
  }

  Explanation explain_all_waiting() const {
    if (Explanation cycle = explain_cycle(); !cycle.causes.empty()) return cycle;
    const Nodes holders =
        nodes_where([](const Node& node) { return node.waiters > 0 && waits_for_ranks(node); });
    if (!holders.empty()) return explain_lock_holder(*holders[0]);
    const Nodes on_device = nodes_where([](const Node& node) {
      return node.wait != nullptr && is(*node.wait, Kind::waits_for_device);
    });
    if (!on_device.empty() && (waiters_ == 0 || std::ssize(on_device) <= waiters_)) {
      const bool may_be_queued = waiters_ == 0 && on_device.size() > 1 && on_device[0]->rank;
      Explanation explanation{.support = may_be_queued ? Explanation::none : Explanation::leading,
                              .doubt = {may_be_queued ? "doubt.queued" : ""}};
      for (const Node* node : on_device) explanation.causes.push_back(node->as_cause(*node->wait));
      return explanation;
    }
    if (waiters_ == 0) return {};
    if (!is_complete_) return {.headline = {"headline.no-suspect"}, .doubt = {"doubt.unheard"}};
    return explain_mutual_waits(select(relevant_, [](const Finding& f) {
      return f.kind_class() == KindClass::wait &&
             !is(f, Kind::waits_for_child, Kind::waits_for_worker);
    }));
  }

  // It holds a lock while it waits for the ranks that need that lock.
  Explanation explain_lock_holder(const Node& holder) const {
    Explanation explanation{.causes = {holder.as_cause(*holder.wait)},
                            .support = Explanation::leading};
    explanation.cycle = RankSet::of(holder.rank);
    for (const Finding* wait : relevant_) {
      if (!is(*wait, Kind::waits_for_lock) ||
          !wait->waits_for.ranks.contains(holder.rank.value_or(-1)))
        continue;
      explanation.cycle.add(wait->subject.ranks);
      explanation.add(*wait);
    }
    explanation.headline = {"headline.cycle", {{"ranks", explanation.cycle}}};
    return explanation;
  }

  const Ending& ending_;
  const Findings& relevant_;
  WaitGraph graph_;
  int64_t waiters_ = 0;
  bool is_complete_ = false;  // Something is known of every rank.
};

}  // namespace

Explanation explain_waits(const Ending& ending, const Findings& relevant) {
  return WaitSearch(ending, relevant).run();
}

}  // namespace sonde::verdict
