#include "verdict/overview/wait_groups.h"

#include <fmt/core.h>

#include "verdict/overview/rank_states.h"
#include "verdict/steps/wait_graph.h"

namespace sonde::verdict {
namespace {

constexpr size_t kMostGroups = 12;

// A rank, or a process that is none.
struct Party {
  std::optional<int64_t> rank;
  const Finding* finding = nullptr;
  const Finding* wait = nullptr;
  bool is_suspect = false;
};

struct Joined {
  WaitGroup group;
  bool waits = false;
  RankSet awaited_ranks;
  std::set<job::ProcessId> processes;
  std::set<job::ProcessId> awaited_processes;
};

bool is_rank(const job::Subject& subject) { return !subject.ranks.empty() && !subject.is_helper; }

// A suspect is described by its cause, even if it has ended and so is in no wait.
std::vector<Party> parties_of(const Findings& relevant, const Verdict& verdict) {
  const RankSet culprits = culprits_of(verdict);
  std::map<int64_t, Party> ranks;
  std::map<job::ProcessId, Party> others;
  const WaitGraph graph(relevant);
  for (const WaitGraph::Node& node : graph.nodes()) {
    const Finding* finding = node.wait != nullptr ? node.wait : node.position;
    if (finding != nullptr && finding->kind == Kind::waits_for_child) continue;
    const Party party{node.rank, finding, node.wait, node.rank && culprits.contains(*node.rank)};
    if (node.rank && (finding != nullptr || node.waiters > 0)) ranks[*node.rank] = party;
    if (!node.rank && finding != nullptr && (node.waiters > 0 || node.waits_for_known()))
      others[{finding->subject.host, finding->subject.pid.value_or(0)}] = party;
  }
  for (auto cause = verdict.suspects.rbegin(); cause != verdict.suspects.rend(); ++cause) {
    const auto accuse = [&](Party& party, std::optional<int64_t> rank) {
      party = {rank, party.wait != nullptr ? party.wait : &*cause, party.wait, true};
    };
    const job::Subject& subject = cause->subject;
    if (is_rank(subject) && culprits.intersects(subject.ranks))
      subject.ranks.for_each([&](int64_t rank) { accuse(ranks[rank], rank); });
    if (!is_rank(subject) && subject.pid) accuse(others[{subject.host, *subject.pid}], {});
  }
  std::vector<Party> parties;
  for (const auto& [rank, party] : ranks) parties.push_back(party);
  for (const auto& [process, party] : others) parties.push_back(party);
  return parties;
}

std::string group_key(const Party& party, bool is_coarse) {
  if (party.finding == nullptr) return {};
  const Finding& finding = *party.finding;
  return is_coarse ? fmt::format("{:d} {:d} {} {} {}:{}", party.is_suspect, party.rank.has_value(),
                                 job::kind_name(finding.kind), finding.operation, finding.site.file,
                                 finding.site.line)
                   : fmt::format("{:d} {} {}", party.is_suspect, job::likeness(finding),
                                 finding.waits_for.ranks.text());
}

void add_party(const Party& party, bool is_new, Joined& joined) {
  WaitGroup& group = joined.group;
  job::Subject& subject = group.finding.subject;
  if (is_new) {
    group = {party.finding != nullptr ? *party.finding : Finding{.kind = Kind::unheard},
             party.is_suspect};
    if (party.rank) subject = {};
  }
  if (party.rank) subject.ranks.add(*party.rank);
  if (!party.rank) {
    joined.processes.insert({party.finding->subject.host, party.finding->subject.pid.value_or(0)});
    subject.ranks.add(party.finding->subject.ranks);
    subject.processes = std::ssize(joined.processes);
  }
  if (party.wait == nullptr) return;
  const job::Awaited& awaited = party.wait->waits_for;
  joined.waits = true;
  if (party.wait->when.duration_ns() < group.finding.when.duration_ns())
    group.finding.when = party.wait->when;
  group.is_mixed |= awaited.ranks != group.finding.waits_for.ranks;
  if (is_new || group.is_mixed) joined.awaited_ranks.add(awaited.ranks);
  if (awaited.process) joined.awaited_processes.insert(*awaited.process);
}

// Absent if there are too many, unless `is_coarse`.
std::optional<std::vector<Joined>> join_parties(const std::vector<Party>& parties, bool is_coarse) {
  std::vector<Joined> all;
  std::map<std::string, size_t> numbers;
  for (const Party& party : parties) {
    const auto [entry, is_new] = numbers.try_emplace(group_key(party, is_coarse), all.size());
    if (is_new && all.size() == kMostGroups && !is_coarse) return std::nullopt;
    add_party(party, is_new, is_new ? all.emplace_back() : all[entry->second]);
  }
  return all;
}

bool is_awaited_by(const Joined& target, const Joined& waiter) {
  const job::Subject& subject = target.group.finding.subject;
  if (is_rank(subject)) return waiter.awaited_ranks.intersects(subject.ranks);
  return std::ranges::any_of(waiter.awaited_processes, [&](const job::ProcessId& process) {
    return target.processes.contains(process);
  });
}

// The suspects, and then always one that waits for a listed group and for the fewest others. So a
// chain reads from its end.
std::vector<const Joined*> in_reading_order(const std::vector<Joined>& all) {
  std::vector<const Joined*> rest;
  for (const Joined& one : all) rest.push_back(&one);
  std::ranges::stable_sort(rest, std::greater(), [](const Joined* one) {
    return std::tuple(one->group.is_suspect, one->waits, one->group.finding.subject.ranks.size());
  });
  rest.resize(std::min(rest.size(), 8 * kMostGroups));
  std::vector<const Joined*> order;
  const auto merit = [&](const Joined* one) {
    const auto is_awaited = [&](const Joined* other) { return is_awaited_by(*other, *one); };
    const bool leads = one->group.is_suspect && order.size() < kMostGroups - 2;
    const bool follows = std::ranges::any_of(order, is_awaited);
    return std::tuple(leads, follows, follows ? -std::ranges::count_if(rest, is_awaited) : 0);
  };
  while (!rest.empty() && order.size() < kMostGroups) {
    const auto next = std::ranges::max_element(rest, {}, merit);
    order.push_back(*next);
    rest.erase(next);
  }
  return order;
}

}  // namespace

WaitGroups group_waits(const Roster& roster, std::span<const Finding> findings,
                       const Verdict& verdict) {
  const auto is_long_wait = [](const Finding& f) {
    return f.kind_class() == KindClass::wait && is_lasting(f);
  };
  if (verdict.outcome == Outcome::ok &&
      (verdict.state != State::running || std::ranges::none_of(findings, is_long_wait)))
    return {};
  const std::vector<Party> parties =
      parties_of(keep_relevant(roster, find_ending(findings), findings), verdict);
  if (std::ranges::none_of(parties, &Party::wait)) return {};
  std::optional<std::vector<Joined>> all = join_parties(parties, false);
  if (!all) all = join_parties(parties, true);
  const std::vector<const Joined*> order = in_reading_order(*all);
  WaitGroups found{.left_out = all->size() - order.size()};
  for (const Joined* waiter : order) {
    WaitGroup& group = found.groups.emplace_back(waiter->group);
    group.is_inferred = waiter->waits && !group.is_suspect && waiter->awaited_ranks.empty() &&
                        waiter->awaited_processes.empty();
    for (size_t i = 0; i < order.size(); ++i) {
      if (group.is_inferred ? order[i]->group.is_suspect : is_awaited_by(*order[i], *waiter))
        group.awaited.push_back(i);
    }
  }
  return found;
}

}  // namespace sonde::verdict
