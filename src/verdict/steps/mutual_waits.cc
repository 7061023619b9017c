// Step 3, where every rank waits and nothing records for whom. A lone rank in another call is as
// often the victim as the culprit, so only a few shapes name anyone.
#include "job/runtimes.h"
#include "verdict/steps/steps.h"

namespace sonde::verdict {
namespace {

// The largest first.
template <typename KeyOf>
std::vector<Findings> groups_by(const Findings& waits, const KeyOf& key_of) {
  std::map<std::string, Findings> by_key;
  for (const Finding* wait : waits) by_key[key_of(*wait)].push_back(wait);
  std::vector<Findings> groups;
  for (auto& [key, group] : by_key) groups.push_back(std::move(group));
  std::ranges::stable_sort(groups, std::greater(), &Findings::size);
  return groups;
}

bool is_in(const Findings& group, const job::Words& operations) {
  return std::ranges::all_of(group, [&](const Finding* f) { return operations.has(f->operation); });
}

// `others` are those who wait elsewhere; it may be empty.
Explanation conclude(Kind kind, const Findings& group, const Findings& others) {
  Explanation explanation{.support = Explanation::leading};
  const RankSet other_ranks = ranks_of(others);
  for (const Finding* wait : group) {
    explanation.add(*wait);
    Finding& cause = explanation.causes.back().finding;
    cause.kind = kind;
    cause.basis = job::Basis::inferred;
    cause.arguments.push_back({"others", other_ranks});
    const std::string* call = others.empty() ? nullptr : others[0]->argument<std::string>("call");
    if (call != nullptr) cause.arguments.push_back({"other", *call});
  }
  if (kind == Kind::sends_deadlock || kind == Kind::receives_deadlock)
    explanation.cycle = ranks_of(group);
  return explanation;
}

// One rank of a rooted collective has a special part, and often calls it from another place.
std::optional<Explanation> explain_one_operation(const Findings& waits) {
  if (is_in(waits, job::kReceives)) return conclude(Kind::receives_deadlock, waits, {});
  if (is_in(waits, job::kSends)) return conclude(Kind::sends_deadlock, waits, {});
  const std::vector<Findings> sites = groups_by(waits, job::likeness);
  if (!is(*waits[0], Kind::waits_in_collective) || is_in(waits, job::kRootedCollectives) ||
      sites.size() != 2 || sites[1].size() != 1 || sites[0].size() == 1)
    return std::nullopt;
  return conclude(Kind::different_site, sites[1], sites[0]);
}

std::optional<Explanation> explain_two_operations(const Findings& most, const Findings& few) {
  const bool is_minority = few.size() < most.size();
  const bool are_most_in_collective = is(*most[0], Kind::waits_in_collective);
  // Nearly every barrier is over the whole job, so one that few have reached is out of turn.
  if (is_minority && is_in(few, job::kBarriers) && !is_in(most, job::kBarriers))
    return conclude(are_most_in_collective ? Kind::different_collective : Kind::gone_ahead, few,
                    most);
  if (is_minority && is_in(few, "finalize") && is_in(most, job::kBarriers))
    return conclude(Kind::different_collective, few, most);
  for (const auto& [senders, rest] : {std::tie(few, most), std::tie(most, few)}) {
    if (senders.size() == 2 && is_in(senders, job::kSends) &&
        is(*rest[0], Kind::waits_in_collective))
      return conclude(Kind::sends_deadlock, senders, rest);
  }
  if (!is_minority || !are_most_in_collective || !is(*few[0], Kind::waits_in_collective))
    return std::nullopt;
  Explanation explanation = conclude(Kind::different_collective, few, most);
  // The others may have passed that collective: in groups of their own, or with another root.
  if (is_in(most, job::kBarriers) || is_in(few, job::kRootedCollectives)) {
    explanation.support = Explanation::none;
    explanation.doubt = {"doubt.other-collectives"};
  }
  return explanation;
}

}  // namespace

Explanation explain_mutual_waits(const Findings& waits) {
  const Findings seen = select(waits, [](const Finding& f) {
    return is(f, Kind::waits_in_collective, Kind::waits_for_message, Kind::waits_for_device) &&
           is_of_rank(f);
  });
  const std::vector<Findings> operations =
      groups_by(seen, [](const Finding& f) { return f.operation; });
  std::optional<Explanation> found;
  if (operations.size() == 1) found = explain_one_operation(seen);
  if (operations.size() == 2) found = explain_two_operations(operations[0], operations[1]);
  const bool has_only_stacks =
      std::ranges::none_of(waits, [](const Finding* f) { return f->basis == job::Basis::printed; });
  if (found && has_only_stacks) return std::move(*found);
  if (first_of(waits, Kind::collective_pending, Kind::message_pending) != nullptr)
    return {.headline = {"headline.no-suspect"}, .doubt = {"doubt.all-queued"}};
  if (seen.empty()) return {.headline = {"headline.no-suspect"}, .doubt = {"doubt.only-victims"}};
  const char* doubt = first_of(seen, Kind::waits_for_message, Kind::waits_for_device) != nullptr
                          ? "doubt.peers"
                      : operations.size() == 1 ? "doubt.same-collective"
                                               : "doubt.other-collectives";
  return {.headline = {"headline.no-suspect"}, .doubt = {doubt}};
}

}  // namespace sonde::verdict
