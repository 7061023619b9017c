#include "trace/analyze/summary_findings.h"

#include <map>
#include <set>

#include "base/text.h"

namespace sonde::trace {
namespace {

std::string kernel_finding(const EventTotal& kernel) {
  return fmt::format("The costliest kernel takes {} in {}: {}.", duration_text(kernel.times.total),
                     counted(kernel.calls, "call"), shortened(kernel.name, 100));
}

// A rank that the others wait for most, unless all wait longer still for one that is absent.
std::optional<Straggler> latest_member(const Summary& summary, int64_t span) {
  const Member& late = *std::ranges::max_element(summary.members, {}, &Member::delay);
  int64_t delays = 0;
  int64_t own = 0;  // In all runs.
  for (const Member& member : summary.members) {
    accumulate(delays, member.delay);
    accumulate(own, member.rank == late.rank ? member.delay : 0);
  }
  if (!late.rank || late.delay < std::max<int64_t>(span / 20, 1) || own < delays - delays / 3 ||
      late.delay < late.waiting_for_absent)
    return std::nullopt;
  const std::string before =
      late.activity.empty() ? ""
                            : "; before the longest wait it was in " + shortened(late.activity, 80);
  return Straggler{
      *late.rank, fmt::format("it joins {} last, so the others wait {} for it{}",
                              counted(late.late, "collective"), duration_text(late.delay), before)};
}

std::optional<Straggler> busiest_rank(const Summary& summary, int64_t span) {
  std::map<int64_t, int64_t> times;
  for (const DeviceUsage& device : summary.devices) {
    if (device.rank) accumulate(times[*device.rank], device.compute);
  }
  std::vector<std::pair<int64_t, int64_t>> order;
  for (const auto& [rank, time] : times) order.emplace_back(-time, rank);
  std::ranges::sort(order);
  // Of some ranks of a job, the busiest need not be the one that it waits for.
  if (std::ssize(order) < std::max<int64_t>(summary.reported.world_size, 2) ||
      order[order.size() / 2].first - order[0].first < std::max<int64_t>(span / 20, 1))
    return std::nullopt;
  return Straggler{order[0].second, fmt::format("it computes for {}, and the median rank for {}",
                                                duration_text(-order[0].first),
                                                duration_text(-order[order.size() / 2].first))};
}

}  // namespace

std::optional<Straggler> find_straggler(const Summary& summary) {
  return summary.members.size() > 1 ? latest_member(summary, summary.span)
                                    : busiest_rank(summary, summary.span);
}

std::vector<Observation> findings_of(const Summary& summary) {
  std::vector<Observation> found;
  for (const Opportunity& one : summary.opportunities)
    found.push_back({one.text + ' ' + one.advice, one.example});
  std::set<std::optional<int64_t>> ranks;
  for (const Member& member : summary.members) ranks.insert(member.rank);
  if (!ranks.empty() && std::ssize(ranks) < summary.reported.world_size)
    found.push_back({fmt::format(
        "The trace has {} of the job's {} ranks, and the late one may be among the others.",
        ranks.size(), summary.reported.world_size)});
  double span = 0;
  double idle = 0;
  for (const DeviceUsage& device : summary.devices) {
    span += static_cast<double>(device.span);
    idle += static_cast<double>(device.idle());
  }
  if (idle > 0 && idle >= 0.2 * span && !summary.gaps.empty())
    found.push_back(
        {fmt::format("For {:.0f}% of the time, the devices have no work.", 100 * idle / span),
         {summary.gaps[0].at, summary.gaps[0].duration}});
  if (!summary.kernels.empty() && summary.kernels[0].times.total > 0)
    found.push_back({kernel_finding(summary.kernels[0]), {.name = summary.kernels[0].name}});
  return found;
}

}  // namespace sonde::trace
