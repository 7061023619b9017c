#include "comm/analyze/arrivals.h"

#include <algorithm>

#include "base/text.h"
#include "comm/analyze/groups.h"

namespace sonde::comm {
namespace {

constexpr size_t kFewestCollectives = 8;

// One collective: when each member joined it.
using Arrivals = std::vector<std::pair<int64_t, int64_t>>;

std::vector<Arrivals> arrivals_of(const std::vector<GroupView>& groups) {
  std::vector<Arrivals> all;
  for (const GroupView& view : groups) {
    const Group* first = view.by_rank.size() > 1 ? view.by_rank.begin()->second.group : nullptr;
    if (first == nullptr) continue;
    for (const auto& [number, call] : first->collectives) {
      Arrivals arrivals;
      for (const auto& [rank, progress] : view.by_rank) {
        const Call* own = progress.collective(number);
        if (own != nullptr && own->queued_ns != 0) arrivals.emplace_back(rank, own->queued_ns);
      }
      if (call.name.starts_with("gloo") && arrivals.size() == view.by_rank.size())
        all.push_back(std::move(arrivals));
    }
  }
  return all;
}

// A host whose ranks are always late may only have a clock that is ahead. So each host's least
// lateness is taken for that, which can hide a wait but never invent one.
void align_clocks(std::vector<Arrivals>& all, const job::Roster& roster) {
  const auto host_of = [&](int64_t rank) {
    return roster.hosts.contains(rank) ? std::string_view(roster.hosts.at(rank)) : "";
  };
  std::map<std::string_view, int64_t> offsets;
  for (const Arrivals& arrivals : all) {
    const int64_t first = std::ranges::min(arrivals, {}, &Arrivals::value_type::second).second;
    for (const auto& [rank, time] : arrivals) {
      int64_t& offset = offsets.try_emplace(host_of(rank), INT64_MAX).first->second;
      offset = std::min(offset, time - first);
    }
  }
  for (Arrivals& arrivals : all) {
    for (auto& [rank, time] : arrivals) time -= offsets[host_of(rank)];
  }
}

const Group& busiest_group(const Flight& flight) {
  return *std::ranges::max_element(flight.groups, {},
                                   [](const Group& own) { return own.collectives.size(); });
}

bool is_small(const Call& call) {
  double elements = 1;
  std::string_view rest = call.shapes;
  rest.remove_prefix(std::min(rest.find('['), rest.size()));
  while (!rest.empty()) {
    const std::optional<int64_t> extent = take_integer(rest);
    elements *= static_cast<double>(extent.value_or(1));
    if (!extent) rest.remove_prefix(1);
  }
  return !call.shapes.empty() && elements <= 256;
}

// One or two in a row are usual, as for the loss. A long gap has work or a late rank in it.
job::Traffic::Bursts bursts_of(const Group& group) {
  constexpr double kLongestGapNs = 5e6;
  job::Traffic::Bursts bursts;
  double all_ns = 0;
  double burst_ns = 0;
  int64_t in_a_row = 0;
  const Call* last = nullptr;
  for (const auto& [number, call] : group.collectives) {
    const double gap =
        last != nullptr ? static_cast<double>(call.queued_ns) - static_cast<double>(last->queued_ns)
                        : 0;
    in_a_row = is_small(call) ? in_a_row + 1 : 0;
    last = &call;
    all_ns += std::max(gap, 0.0);
    if (in_a_row < 4 || gap < 0 || gap > kLongestGapNs) continue;
    burst_ns += gap;
    ++bursts.rate;
    bursts.call = call.name.substr(call.name.find(':') + 1);
  }
  // Where they are all that the job has, its work is in the gaps.
  const bool has_steps = std::ranges::any_of(
      group.collectives, [](const auto& entry) { return !is_small(entry.second); });
  if (all_ns <= 0 || (!has_steps && burst_ns > 1e6 * static_cast<double>(bursts.rate))) return {};
  return {burst_ns / all_ns, static_cast<int64_t>(static_cast<double>(bursts.rate) * 1e9 / all_ns),
          bursts.call};
}

// A step is the shortest run of collectives that repeats. What comes before the first is start-up.
job::Steps steps_of(const Flight& flight) {
  constexpr size_t kLongestStep = 500;
  const Group& group = busiest_group(flight);
  std::vector<std::pair<size_t, int64_t>> calls;
  for (const auto& [number, call] : group.collectives)
    calls.emplace_back(std::hash<std::string>()(call.name + call.shapes), call.queued_ns);
  for (size_t period = 1; period <= std::min(kLongestStep, calls.size() / 4); ++period) {
    const auto repeats = [&](size_t i) { return calls[i].first == calls[i + period].first; };
    size_t misses = 0;
    for (size_t i = calls.size() / 4; i + period < calls.size(); ++i) misses += repeats(i) ? 0 : 1;
    if (20 * misses > calls.size()) continue;
    size_t first = 0;
    for (size_t i = 0; i < calls.size() / 4; ++i)
      first = repeats(i) || i > first + 2 * period + 2 ? first : i + 1;
    job::Steps steps{job::Steps::collectives};
    for (size_t i = first; i < calls.size(); i += period) {
      if (steps.points.empty() || calls[i].second > steps.points.back().time_ns)
        steps.points.push_back({calls[i].second, static_cast<int64_t>((i - first) / period)});
    }
    return steps;
  }
  return {};
}

// Waits for several collectives at once count once.
std::vector<job::TimePoint> points_of(std::vector<std::pair<int64_t, int64_t>> waits,
                                      int64_t start_ns) {
  std::ranges::sort(waits);
  std::vector<job::TimePoint> points = {{start_ns}};
  for (const auto& [begin, end] : waits) {
    const job::TimePoint last = points.back();
    if (end > last.time_ns)
      points.push_back({end, last.waiting_ns + end - std::max(begin, last.time_ns)});
  }
  return points;
}

}  // namespace

job::Timing timing_of_arrivals(const std::vector<Flight>& flights, const job::Roster& roster) {
  std::vector<Arrivals> all = arrivals_of(view_groups(flights));
  if (all.size() < kFewestCollectives || flights[0].groups.empty()) return {};
  align_clocks(all, roster);
  job::Timing timing{.has_only_waits = true, .steps = steps_of(flights[0])};
  timing.traffic.bursts = bursts_of(busiest_group(flights[0]));
  std::map<int64_t, std::vector<std::pair<int64_t, int64_t>>> waits;
  int64_t start_ns = INT64_MAX;
  for (const Arrivals& arrivals : all) {
    const int64_t last = std::ranges::max(arrivals, {}, &Arrivals::value_type::second).second;
    start_ns = std::min(start_ns, last);
    for (const auto& [rank, time] : arrivals) waits[rank].emplace_back(time, last);
  }
  if (!timing.steps.points.empty()) start_ns = std::max(start_ns, timing.steps.points[0].time_ns);
  for (auto& [rank, own] : waits) {
    if (std::vector<job::TimePoint> points = points_of(std::move(own), start_ns); points.size() > 1)
      timing.ranks[rank] = std::move(points);
  }
  return timing;
}

}  // namespace sonde::comm
