#include "comm/analyze/groups.h"

#include <algorithm>

namespace sonde::comm {
namespace {

using GroupKey = std::pair<std::string, job::RankSet>;

bool is_default(const Group& group) { return group.description == "default_pg"; }

void measure(Progress& progress, bool trusts_counters) {
  const Group* group = progress.group;
  if (progress.flight->is_whole) progress.queued = 0;
  if (group == nullptr) return;
  progress.queued = std::max(progress.queued, group->last_collective);
  for (const auto& [number, call] : group->collectives) {
    if (call.state == Call::completed) progress.completed = number;
    if (call.state != Call::completed && !progress.first_open) progress.first_open = number;
  }
  if (!trusts_counters || !group->counters) return;
  const auto [queued, completed] = *group->counters;
  progress.queued = std::max(progress.queued.value_or(0), queued);
  progress.completed = std::max(progress.completed, completed);
  if (group->collectives.empty() && queued > completed) progress.first_open = completed + 1;
}

void complete(GroupView& view, const std::map<int64_t, const Flight*>& flights) {
  for (const auto& [rank, progress] : view.by_rank) view.members.add(rank);
  for (auto flight = flights.lower_bound(view.members.first());
       flight != flights.end() && flight->first <= view.members.last() &&
       std::ssize(view.by_rank) < view.members.size();
       ++flight) {
    if (view.members.contains(flight->first))
      view.by_rank.try_emplace(flight->first, Progress{flight->second});
  }
  const bool has_transfers = std::ranges::any_of(view.by_rank, [](const auto& entry) {
    return entry.second.group != nullptr && entry.second.group->has_transfers;
  });
  for (auto& [rank, progress] : view.by_rank) measure(progress, !has_transfers);
}

}  // namespace

const Call* Progress::collective(int64_t number) const {
  if (group == nullptr) return nullptr;
  const auto found = group->collectives.find(number);
  return found == group->collectives.end() ? nullptr : &found->second;
}

std::vector<GroupView> view_groups(std::span<const Flight> flights) {
  std::map<int64_t, const Flight*> by_rank;
  for (const Flight& flight : flights) by_rank[flight.rank] = &flight;
  std::map<GroupKey, GroupView> views;
  for (const auto& [rank, flight] : by_rank) {
    for (const Group& group : flight->groups) {
      GroupView& view = views[{group.key, is_default(group) ? job::RankSet() : group.ranks}];
      if (view.by_rank.empty()) view = {group.name, group.description, group.ranks};
      // Every rank is in the default group, whose list is often left empty.
      if (is_default(group)) view.members.add(job::RankSet::between(0, by_rank.rbegin()->first));
      view.by_rank[rank] = {flight, &group};
    }
  }
  std::vector<GroupView> all;
  job::RankSet everyone;
  for (const auto& [rank, flight] : by_rank) everyone.add(rank);
  for (auto& [key, own] : views) {
    const bool is_listed = !own.members.empty();
    GroupView& view = all.emplace_back(std::move(own));
    complete(view, by_rank);
    if (!is_listed) view.possible_members = everyone.without(view.members);
  }
  return all;
}

}  // namespace sonde::comm
