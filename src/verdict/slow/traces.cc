// What a trace shows of a job whose other records show nothing.
#include "verdict/slow/traces.h"

#include "record/layout.h"
#include "trace/analyze/summary_cache.h"

namespace sonde::verdict {
namespace {

Reason reason_of(std::string_view kind) {
  constexpr std::pair<job::Words, Reason> kReasons[] = {
      {"data-loader synchronization", Reason::blocked},
      {"garbage-collection", Reason::gc},
      {"allocation pageable-copies copies", Reason::memory},
      {"absent-rank host-communication pipeline-bubbles exposed-communication slow-link",
       Reason::communication},
      {"ai-cpu", Reason::device}};
  for (const auto& [kinds, reason] : kReasons) {
    if (kinds.has(kind)) return reason;
  }
  return Reason::work;
}

}  // namespace

// A trace includes start-up and the profiler's own cost, so a pattern must be large to count.
std::optional<Slow> slowness_in_traces(const std::vector<std::string>& paths, Warnings& warnings) {
  // A profiler's window is a few chosen steps, where sonde records a job from its start.
  const int64_t least_loss_ns =
      paths[0].ends_with(record::kTraceSuffix) ? 2'000'000'000 : 20'000'000;
  trace::Timeline timeline(paths);
  const trace::Summary summary =
      cached_summary(timeline, [&] { return summarize(timeline.store(), {}); });
  for (const std::string& warning : summary.warnings) warnings.add(warning);
  for (const trace::Opportunity& found : summary.opportunities) {
    const double share =
        static_cast<double>(found.saving) / static_cast<double>(std::max<int64_t>(summary.span, 1));
    if (job::Words("idle stream-waits").has(found.kind) || found.saving < least_loss_ns ||
        share < (found.rank ? 0.05 : 0.2))
      continue;
    job::RankSet traced;
    for (const trace::DeviceUsage& device : summary.devices)
      traced.add(job::RankSet::of(device.rank));
    const job::RankSet ranks =
        found.rank || found.kind == "absent-rank" ? job::RankSet::of(found.rank) : traced;
    return Slow{ranks,
                reason_of(found.kind),
                {},
                std::min(share, 1.0),
                {},
                {{"slow.traced",
                  {{"text", found.text.substr(0, found.text.size() - 1)}, {"ranks", ranks}}}},
                {"slow.traced.advice", {{"advice", found.advice}}},
                traced};
  }
  return std::nullopt;
}

}  // namespace sonde::verdict
