#include "trace/analyze/detail.h"

#include <re2/re2.h>

#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "trace/analyze/counter_findings.h"
#include "trace/analyze/detail_layouts.h"

namespace sonde::trace {
namespace {

using Cores = std::vector<CoreCounters>;

constexpr size_t kMostLaunches = 20;

// Only shares have fractions.
Json number(double value, std::string_view unit) {
  return unit == "percent" || !(value < 9e18) ? Json(value) : Json(std::llround(value));
}

Json value_json(const CoreCounters& core, std::string_view quantity, std::string_view unit) {
  const Reading* reading = core.find(quantity, unit);
  return reading != nullptr ? number(reading->value, unit) : Json();
}

CoreCounters sum_of(const Cores& cores) {
  CoreCounters sum{"all"};
  for (const CoreCounters& core : cores) {
    for (const auto& [key, reading] : core.readings)
      sum.readings.try_emplace(key, Reading{0, reading.source}).first->second.value +=
          reading.value;
  }
  return sum;
}

Json table_json(const DetailLayout& layout, const Cores& all) {
  const Cores cores = layout.is_per_core ? all : Cores{sum_of(all)};
  Json table = {{"module", layout.module}, {"of", layout.is_per_core ? "NPC-CORE" : "SYSDMA-ID"}};
  for (const CoreCounters& core : cores) table["rows"].push_back(core.name);
  for (const DetailColumn& column : layout.columns) {
    const std::string_view unit = unit_of(cores, column.quantity, column.units);
    if (unit.empty() && column.is_optional) continue;
    std::set<std::string> sources;
    Json values;
    for (const CoreCounters& core : cores) {
      values.push_back(value_json(core, column.quantity, unit));
      if (const Reading* reading = core.find(column.quantity, unit))
        sources.insert(reading->source);
    }
    const char* word = unit == "ns" ? "TIME" : unit == "instructions" ? "INST" : "CYCLE";
    table["columns"].push_back({{"name", fmt::format(fmt::runtime(column.heading), word)},
                                {"unit", or_null(unit)},
                                {"sources", sources},
                                {"values", values}});
  }
  return table;
}

Json launch_json(const Store& store, uint64_t event, const Cores& cores,
                 const std::vector<const DetailLayout*>& layouts) {
  const std::optional<uint64_t> call = store.launcher(store.linked(event));
  const Bound bound = find_bound(cores);
  const Unevenness unevenness = find_unevenness(cores);
  Json tables;
  for (const DetailLayout* layout : layouts) tables.push_back(table_json(*layout, cores));
  return {{"name", store.label(event).name},
          {"device", store.catalog().processes[store.track(event).process].title()},
          {"tid", call ? Json(store.track(*call).tid) : Json()},
          {"at_ns", store.start(event) - store.catalog().start},
          {"duration_ns", store.state(event) == State::done ? Json(store.duration(event)) : Json()},
          {"tables", tables},
          {"bound", {{"engine", or_null(bound.engine)}, {"text", bound.text}}},
          {"unevenness",
           {{"ratio", or_null(unevenness.ratio)},
            {"busiest", or_null(unevenness.busiest)},
            {"text", unevenness.text}}}};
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

std::string detail(const Store& store, const Selection& selection, const DetailOptions& options) {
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
  const size_t count = launches.size();
  if (count > kMostLaunches && !options.has_every_launch) launches = costliest(store, launches);
  Json kernels;
  for (const uint64_t i : launches)
    kernels.push_back(launch_json(store, i, counters_of(store, i), layouts));
  return dump({{"launches", count}, {"kernels", kernels}, {"warnings", store.catalog().warnings}}) +
         '\n';
}

std::string engine_totals(const Store& store, const Selection& selection) {
  struct Total {
    int64_t calls = 0;
    int64_t time = 0;
    Cores sum;
  };
  std::map<std::string_view, Total> totals;
  for_each_measured(store, selection, [&](uint64_t i) {
    Cores cores = counters_of(store, i);
    if (cores.empty()) return;
    Total& total = totals[store.label(i).name];
    ++total.calls;
    accumulate(total.time, store.duration(i));
    std::ranges::move(total.sum, std::back_inserter(cores));
    total.sum = {sum_of(cores)};
  });
  std::multimap<int64_t, Json, std::greater<>> rows;
  for (const auto& [name, total] : totals) {
    Json row = {{"name", name}, {"calls", total.calls}, {"total_ns", total.time}};
    const std::string_view unit = unit_of(total.sum, "mcu");
    row["unit"] = or_null(unit);
    for (const char* engine : {"mcu", "mte", "mme", "vme_cu", "vme_vec"})
      row[engine] = value_json(total.sum[0], engine, unit);
    for (const std::string channel : {"dma_in", "dma_out"}) {
      const Reading* bytes = total.sum[0].find(channel, "bytes");
      row[channel + "_bytes"] = value_json(total.sum[0], channel, "bytes");
      row[channel + "_gb_per_s"] = bytes != nullptr && total.time > 0
                                       ? Json(bytes->value / static_cast<double>(total.time))
                                       : Json();
    }
    rows.emplace(total.time, std::move(row));
  }
  Json list = Json::array();
  for (auto& [time, row] : rows) list.push_back(std::move(row));
  return dump(list);
}

std::string counter_series(const Store& store, uint64_t event) {
  const Cores cores = counters_of(store, event);
  std::set<std::pair<std::string, std::string>> shown;
  Json series = Json::array();
  for (const DetailLayout* layout :
       cores.empty() ? std::vector<const DetailLayout*>() : choose_layouts("all")) {
    const Json table = table_json(*layout, cores);
    for (const Json& column : table["columns"]) {
      std::string name = column["name"];
      name = name.substr(0, name.find(" INST"));
      if (name.starts_with("MCU")) name = "MCU";
      if (column["unit"].is_null() || !shown.emplace(name, column["unit"]).second) continue;
      series.push_back({{"name", name},
                        {"unit", column["unit"]},
                        {"cores", table["rows"]},
                        {"values", column["values"]}});
    }
  }
  return dump(series);
}

}  // namespace sonde::trace
