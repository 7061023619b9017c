#include "trace/analyze/summary.h"

#include <map>

#include "base/parallel.h"
#include "trace/analyze/critical_path.h"
#include "trace/analyze/distribution.h"
#include "trace/analyze/launched.h"
#include "trace/analyze/steps.h"
#include "trace/analyze/summary_findings.h"
#include "trace/analyze/utilization.h"

namespace sonde::trace {
namespace {

struct EventAccumulator {
  int64_t calls = 0;
  Distribution times;
  // Of the events that have a value, which is a call's CPU time or a copy's bytes.
  int64_t value_count = 0;
  int64_t value_sum = 0;
  int64_t value_duration = 0;

  void add(const Store& store, uint64_t i) {
    ++calls;
    if (store.state(i) != State::done) return;
    times.add(store.duration(i));
    if (store.value(i) < 0) return;
    ++value_count;
    accumulate(value_sum, store.value(i));
    accumulate(value_duration, store.duration(i));
  }
};

DurationStats stats_of(Distribution& times) {
  if (times.count == 0) return {};
  return {times.count,          times.total,          times.total / times.count, times.min,
          times.percentile(50), times.percentile(90), times.percentile(99),      times.max};
}

EventTotal total_of(Kind kind, std::string_view name, EventAccumulator& sums) {
  EventTotal total{std::string(name), sums.calls, stats_of(sums.times)};
  if (sums.value_count == 0) return total;
  if (kind == Kind::api) {
    total.cpu_time = sums.value_sum;
    total.mean_cpu_time = sums.value_sum / sums.value_count;
  } else if (kind == Kind::copy) {
    total.bytes = sums.value_sum;
    if (sums.value_duration > 0)
      total.gb_per_s =
          static_cast<double>(sums.value_sum) / static_cast<double>(sums.value_duration);
  }
  return total;
}

void add_event_totals(const Store& store, const Selection& selection, Summary& summary) {
  std::map<Kind, std::map<std::string_view, EventAccumulator>> by_kind;
  for (const auto& [kind, table] : kEventTables) by_kind.try_emplace(kind);
  std::vector<EventAccumulator*> by_label;
  for (const Label& label : store.catalog().labels)
    by_label.push_back(by_kind.contains(label.kind) ? &by_kind[label.kind][label.name] : nullptr);
  for (uint64_t i = 0, steps = 0; i < store.size(); ++i, store.limit_memory(steps)) {
    EventAccumulator* sums = by_label[store.label_number(i)];
    if (sums != nullptr && selection.has(store, i)) sums->add(store, i);
  }
  for (const auto& [kind, table] : kEventTables) {
    std::vector<EventTotal>& rows = summary.*table;
    for (auto& [name, sums] : by_kind[kind]) {
      if (sums.calls > 0) rows.push_back(total_of(kind, name, sums));
    }
    std::ranges::stable_sort(rows, std::greater(),
                             [](const EventTotal& row) { return row.times.total; });
  }
}

std::optional<LaunchLatency> launch_latency(const Store& store, const Selection& selection) {
  Distribution waits;
  int64_t early = 0;
  uint64_t steps = 0;
  for (std::span<const Link> rest = store.links(); !rest.empty(); store.limit_memory(steps)) {
    const std::span<const Link> group(rest.begin(), std::ranges::find_if(rest, [&](const Link& l) {
                                        return l.link != rest[0].link;
                                      }));
    rest = rest.subspan(group.size());
    const std::optional<uint64_t> call = group.size() > 1 ? store.launcher(group) : std::nullopt;
    if (!call || !selection.has(store, *call)) continue;
    for (const auto& [link, i] : group) {
      if (i >= store.size() || store.label(i).kind != Kind::kernel || store.state(i) != State::done)
        continue;
      waits.add(store.start(i) - store.start(*call));
      if (store.start(i) < store.start(*call)) ++early;
    }
  }
  if (waits.count == 0) return std::nullopt;
  return LaunchLatency{stats_of(waits), early};
}

DeviceUsage usage_of(const Catalog& catalog, const Utilization& used,
                     const Collectives& collectives) {
  const auto member = collectives.members.find(used.process);
  const bool is_known = member != collectives.members.end() &&
                        (collectives.matched > 0 || member->second.waiting > 0);
  const Process& process = catalog.processes[used.process];
  return {process.title(),
          process.rank,
          used.span,
          used.busy,
          used.compute,
          used.communication,
          used.overlap,
          used.copying,
          is_known ? std::optional(member->second.waiting) : std::nullopt,
          used.idle_by_cause};
}

std::vector<IdleGap> longest_gaps(const Store& store, const std::vector<Utilization>& devices) {
  const Catalog& catalog = store.catalog();
  std::vector<Gap> gaps;
  for (const Utilization& used : devices)
    std::ranges::copy(used.longest_gaps, std::back_inserter(gaps));
  std::ranges::stable_sort(gaps, std::greater(), &Gap::duration);
  std::vector<IdleGap> longest;
  for (const Gap& gap : std::span(gaps).first(std::min(gaps.size(), kMostGaps))) {
    const HostActivity host = host_during(store, gap);
    longest.push_back({catalog.processes[gap.process].title(), gap.start - catalog.whole_start,
                       gap.duration, host.name, host.duration, store.label(gap.next).name});
  }
  return longest;
}

// A rank whose device idles more than the others' is late because of its host.
void blame_hosts(const Survey& survey, const std::vector<Utilization>& devices,
                 Collectives& collectives) {
  std::vector<int64_t> idle;
  for (const Utilization& used : devices)
    idle.push_back(usage_of(survey.catalog, used, collectives).idle());
  const int64_t least = idle.empty() ? 0 : std::ranges::min(idle);
  for (size_t i = 0; i < devices.size(); ++i) {
    if (devices[i].longest_gaps.empty()) continue;
    const Gap gap = std::ranges::max(devices[i].longest_gaps, {}, &Gap::duration);
    const auto member = collectives.members.find(gap.process);
    if (member != collectives.members.end() && member->second.delay > 0 &&
        idle[i] - least >= member->second.delay / 2)
      member->second.activity = host_during(survey.store, gap).name;
  }
}

}  // namespace

Summary summarize(const Store& store, const Selection& selection) {
  const Catalog& catalog = store.catalog();
  Summary summary{.events = store.size(),
                  .start = catalog.start,
                  .duration = catalog.end - catalog.start,
                  .warnings = catalog.warnings};
  if (!selection.is_all()) {
    summary.warnings.emplace_back(
        "the count of events, the length and the findings on the host are of the whole trace; the "
        "tables are of the chosen process or thread");
  }
  const Survey survey(store, selection);
  std::vector<Utilization> devices;
  Collectives collectives;
  Launched launched;
  parallel_for(6, [&](size_t task) {
    if (task == 0)
      summary.critical_path = find_critical_path(survey, collectives = match_collectives(survey));
    if (task == 1) devices = measure_devices(survey);
    if (task == 2) launched = total_by_launcher(survey);
    if (task == 3) summary.launch_latency = launch_latency(store, selection);
    if (task == 4) add_event_totals(store, selection, summary);
    if (task == 5) summary.engines = engine_totals(store, selection);
  });
  for (const Utilization& used : devices)
    summary.devices.push_back(usage_of(catalog, used, collectives));
  std::ranges::stable_sort(summary.devices, {}, [](const DeviceUsage& device) {
    return std::tuple(device.rank, device.name.size(), std::string_view(device.name));
  });
  for (const auto& [group, host] : survey.hosts())
    summary.span = std::max(summary.span, host.extent.end - host.extent.start);
  if (!devices.empty())
    summary.span = std::ranges::max(summary.devices, {}, &DeviceUsage::span).span;
  summary.gaps = longest_gaps(store, devices);
  blame_hosts(survey, devices, collectives);
  if (collectives.runs > 1 && collectives.matched > 0)
    summary.warnings.push_back(
        fmt::format("a rank is in {} files, so these are several runs; they are matched in the "
                    "order of time, and the totals cover all",
                    collectives.runs));
  summary.steps = steps_of(survey, devices, collectives);
  summary.collectives = std::move(collectives.totals);
  for (auto& [process, member] : collectives.members) {
    if (collectives.matched > 0 || member.waiting > 0) summary.members.push_back(std::move(member));
  }
  summary.operators = std::move(launched.operators);
  summary.launching_ranges = std::move(launched.ranges);
  summary.reported = catalog.reported;
  summary.straggler = find_straggler(summary);
  summary.opportunities =
      find_opportunities(summary, survey, Examples(survey, devices, collectives));
  summary.findings = findings_of(summary);
  return summary;
}

}  // namespace sonde::trace
