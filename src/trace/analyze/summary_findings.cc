#include "trace/analyze/summary_findings.h"

#include <map>

#include "base/text.h"

namespace sonde::trace {
namespace {

DeviceUsage combined_usage(const std::vector<DeviceUsage>& devices) {
  DeviceUsage all;
  for (const DeviceUsage& device : devices) {
    for (const auto field : {&DeviceUsage::span, &DeviceUsage::busy, &DeviceUsage::communication,
                             &DeviceUsage::overlap, &DeviceUsage::copying})
      accumulate(all.*field, device.*field);
  }
  return all;
}

std::string gap_finding(const IdleGap& gap) {
  return fmt::format("The longest gap lasts {}, of which the host spends {} in {}.",
                     duration_text(gap.duration), duration_text(gap.host_time), gap.host);
}

std::string kernel_finding(const EventTotal& kernel) {
  return fmt::format("The costliest kernel takes {} in {}: {}.", duration_text(kernel.times.total),
                     counted(kernel.calls, "call"), shortened(kernel.name, 100));
}

}  // namespace

// Ranks wait inside collectives for the last to arrive, so the straggler spends least time in them.
// Without collectives, it is the rank that computes longest.
std::optional<Straggler> find_straggler(const std::vector<DeviceUsage>& devices) {
  const bool by_waiting = std::ranges::all_of(
      devices, [](const DeviceUsage& device) { return device.communication > 0; });
  std::map<int64_t, int64_t> times;
  int64_t span = 0;
  for (const DeviceUsage& device : devices) {
    if (device.rank)
      accumulate(times[*device.rank], by_waiting ? device.communication : device.compute);
    span = std::max(span, device.span);
  }
  if (times.size() < 2) return std::nullopt;
  std::vector<std::pair<int64_t, int64_t>> order;
  for (const auto& [rank, time] : times) order.emplace_back(by_waiting ? time : -time, rank);
  std::ranges::sort(order);
  const int64_t own = std::abs(order[0].first);
  const int64_t median = std::abs(order[order.size() / 2].first);
  if (std::abs(own - median) < span / 20) return std::nullopt;
  const char* why =
      by_waiting ? "it spends {} in collectives and the median rank {}, so the others wait for it"
                 : "it computes for {}, and the median rank for {}";
  return Straggler{order[0].second,
                   fmt::format(fmt::runtime(why), duration_text(own), duration_text(median))};
}

std::vector<std::string> findings_of(const Summary& summary) {
  const DeviceUsage all = combined_usage(summary.devices);
  std::vector<std::string> found;
  const auto note = [&](int64_t time, double least_share, const char* what) {
    const double share =
        all.span > 0 ? static_cast<double>(time) / static_cast<double>(all.span) : 0;
    if (share >= least_share)
      found.push_back(fmt::format("For {:.0f}% of the time, {}.", 100 * share, what));
  };
  note(all.idle(), 0.2, "the devices have no work");
  if (!found.empty() && !summary.gaps.empty() && !summary.gaps[0].host.empty())
    found.push_back(gap_finding(summary.gaps[0]));
  note(all.communication - all.overlap, 0.1, "communication runs with no computing beside it");
  note(all.copying, 0.1, "data is being copied");
  if (const std::optional<Straggler>& late = summary.straggler)
    found.push_back(fmt::format("Rank {} straggles: {}.", late->rank, late->why));
  if (!summary.kernels.empty() && all.busy > 0) found.push_back(kernel_finding(summary.kernels[0]));
  return found;
}

}  // namespace sonde::trace
