#include "trace/analyze/detail.h"

#include <re2/re2.h>

#include "trace/analyze/detail_layouts.h"

namespace sonde::trace {
namespace {

using Cores = std::vector<CoreCounters>;

constexpr size_t kMostLaunches = 20;

CounterColumn counter_column(const DetailColumn& layout, const Cores& cores) {
  const std::string_view unit = unit_of(cores, layout.quantity, layout.units);
  const char* word = unit == "ns" ? "TIME" : unit == "instructions" ? "INST" : "CYCLE";
  CounterColumn column{fmt::format(fmt::runtime(layout.heading), word), unit};
  for (const CoreCounters& core : cores) {
    column.values.push_back(core.value(layout.quantity, unit));
    if (const Reading* reading = core.find(layout.quantity, unit))
      column.sources.insert(reading->source);
  }
  return column;
}

CounterTable counter_table(const DetailLayout& layout, const Cores& all) {
  const Cores cores = layout.is_per_core ? all : Cores{sum_of(all)};
  CounterTable table{layout.module, layout.is_per_core ? "NPC-CORE" : "SYSDMA-ID"};
  for (const CoreCounters& core : cores) table.rows.push_back(core.name);
  for (const DetailColumn& wanted : layout.columns) {
    CounterColumn column = counter_column(wanted, cores);
    if (!column.unit.empty() || !wanted.is_optional) table.columns.push_back(std::move(column));
  }
  return table;
}

LaunchDetail launch_detail(const Store& store, uint64_t event,
                           const std::vector<const DetailLayout*>& layouts) {
  const Cores cores = counters_of(store, event);
  LaunchDetail launch{.name = store.label(event).name,
                      .device = store.catalog().processes[store.track(event).process].title(),
                      .at = store.start(event) - store.catalog().start,
                      .bound = find_bound(cores),
                      .unevenness = find_unevenness(cores)};
  if (const std::optional<uint64_t> call = store.launcher(store.linked(event)))
    launch.tid = store.track(*call).tid;
  if (store.state(event) == State::done) launch.duration = store.duration(event);
  for (const DetailLayout* layout : layouts) launch.tables.push_back(counter_table(*layout, cores));
  return launch;
}

// The heading without the word for its unit, which a series has in a field of its own.
std::string series_name(const std::string& heading) {
  return heading.starts_with("MCU") ? "MCU" : heading.substr(0, heading.find(" INST"));
}

// The longest launch of each of the kernels that take most time.
std::vector<uint64_t> costliest(const Store& store, const std::vector<uint64_t>& launches) {
  std::map<std::string_view, std::pair<int64_t, uint64_t>> kernels;
  for (const uint64_t i : launches) {
    auto& [total, longest] = kernels.try_emplace(store.label(i).name, 0, i).first->second;
    accumulate(total, store.duration(i));
    if (store.duration(i) > store.duration(longest)) longest = i;
  }
  std::multimap<int64_t, uint64_t, std::greater<>> ranking;
  for (const auto& [name, entry] : kernels) ranking.insert(entry);
  std::vector<uint64_t> chosen;
  for (const auto& [total, longest] : ranking) {
    if (chosen.size() < kMostLaunches) chosen.push_back(longest);
  }
  return chosen;
}

}  // namespace

void check(const DetailOptions& options) {
  choose_layouts(options.modules);
  if (const RE2 pattern(options.kernel, RE2::Quiet); !pattern.ok())
    throw UsageError("--kernel: " + pattern.error());
}

Detail detail(const Store& store, const Selection& selection, const DetailOptions& options) {
  const std::vector<const DetailLayout*> layouts = choose_layouts(options.modules);
  const RE2 pattern(options.kernel, RE2::Quiet);
  std::vector<uint64_t> launches;
  for_each_measured(store, selection, [&](uint64_t i) {
    if (RE2::PartialMatch(store.label(i).name, pattern) && !counters_of(store, i).empty())
      launches.push_back(i);
  });
  if (launches.empty())
    fail(
        "no {}kernel has counters; they come from msprof's CSVs, from a runtime's hooks, or on "
        "CUDA from sonde trace record --counters",
        options.kernel.empty() ? "" : "such ");
  std::ranges::stable_sort(launches, {}, [&](uint64_t i) { return store.start(i); });
  Detail result{.launch_count = launches.size(), .warnings = store.catalog().warnings};
  if (launches.size() > kMostLaunches && !options.has_every_launch)
    launches = costliest(store, launches);
  for (const uint64_t i : launches) result.launches.push_back(launch_detail(store, i, layouts));
  return result;
}

std::vector<CounterSeries> counter_series(const Store& store, uint64_t event) {
  const Cores cores = counters_of(store, event);
  if (cores.empty()) return {};
  std::set<std::pair<std::string, std::string_view>> seen;
  std::vector<CounterSeries> series;
  for (const DetailLayout* layout : choose_layouts("all")) {
    const CounterTable table = counter_table(*layout, cores);
    for (const CounterColumn& column : table.columns) {
      const std::string name = series_name(column.name);
      if (!column.unit.empty() && seen.emplace(name, column.unit).second)
        series.push_back({name, column.unit, table.rows, column.values});
    }
  }
  return series;
}

}  // namespace sonde::trace
