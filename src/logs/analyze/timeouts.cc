#include "logs/analyze/timeouts.h"

#include <algorithm>
#include <ranges>

namespace sonde::logs {
namespace {

using job::RankSet;

// Logs often cover only some nodes, or only one group's ranks time out. So ranks of which there is
// no line at all count only if they are very few.
RankSet silent_ranks(const Scan& scan, const RankSet& timed_out) {
  constexpr int64_t kMostUnseen = 2;
  const RankSet seen(std::vector(scan.ranks.begin(), scan.ranks.end()));
  RankSet silent = seen.without(timed_out);
  const int64_t last = std::max(scan.job_size - 1, timed_out.last());
  for (const RankSet& covered :
       {RankSet::between(0, last), RankSet::between(timed_out.first(), timed_out.last())}) {
    const RankSet unseen = covered.without(seen).without(timed_out);
    if (unseen.size() <= kMostUnseen && 2 * unseen.size() <= timed_out.size()) silent.add(unseen);
  }
  return silent.size() <= timed_out.size() ? silent : RankSet();
}

// Sequence numbers count within one group. Where lines name none, only numbers that are close are
// taken for the same group's.
RankSet earlier_ranks(const std::vector<const Event*>& timeouts) {
  constexpr int64_t kLargestLag = 2;
  std::map<std::string_view, std::map<int64_t, int64_t>> groups;
  for (const Event* event : timeouts) {
    if (event->collective)
      groups[event->collective->group].try_emplace(*event->rank, event->collective->number);
  }
  RankSet earlier;
  for (const auto& [group, numbers] : groups) {
    const auto [least, most] = std::ranges::minmax(numbers | std::views::values);
    RankSet ranks;
    for (const auto& [rank, number] : numbers) {
      if (number == least) ranks.add(rank);
    }
    const bool is_comparable = !group.empty() || most - least <= kLargestLag;
    if (is_comparable && 2 * ranks.size() < std::ssize(numbers)) earlier.add(ranks);
  }
  return earlier;
}

}  // namespace

Holdouts find_holdouts(const Scan& scan, const Aftermath& aftermath) {
  std::vector<const Event*> timeouts;
  std::vector<int64_t> timed_out;
  for (size_t i = 0; i < scan.events.size(); ++i) {
    const Event& event = scan.events[i];
    const Fate fate = aftermath.events[i].fate;
    if (!is_timeout(event) || !event.rank || (fate != Fate::live && fate != Fate::handled))
      continue;
    // One number that timed out twice in a process group's terms stands for several ranks.
    if (event.has_group_rank && event.count > 2) return {};
    timeouts.push_back(&event);
    timed_out.push_back(*event.rank);
  }
  const RankSet ranks(std::move(timed_out));
  if (ranks.empty()) return {};
  if (RankSet silent = silent_ranks(scan, ranks); !silent.empty()) return {std::move(silent)};
  return {earlier_ranks(timeouts), true};
}

}  // namespace sonde::logs
