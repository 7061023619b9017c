#include "trace/detail.h"

#include <re2/re2.h>

#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "trace/counter_findings.h"

namespace sonde::trace {
namespace {

using Cores = std::vector<CoreCounters>;
using Units = std::vector<std::string_view>;

constexpr size_t kMostLaunches = 20;

struct Column {
  std::string_view heading;  // "{}" stands for the word for its unit.
  std::string_view quantity;
  Units units;
  bool is_optional = false;  // Not in the manual, so it is shown only if it is measured.
};

struct Layout {
  std::string_view module;
  std::vector<Column> columns;
  bool is_per_core = true;
};

std::vector<Layout> make_layouts() {
  const Units work(std::begin(kWorkUnits), std::end(kWorkUnits));
  const Units time = {"cycles", "ns"};
  const Units count = {"instructions"};
  const Units share = {"percent"};
  const Units bytes = {"bytes"};
  const Units events = {"count", "percent"};
  const Column dcache = {"DCACHE MISS", "dcache_miss", events};
  const Column icache = {"ICACHE MISS", "icache_miss", events};
  return {{"DEFAULT",
           {{"MCU-{}", "mcu", work},
            {"MTE", "mte", work},
            {"MME", "mme", work},
            {"VME-CU", "vme_cu", work},
            {"VME-VEC", "vme_vec", work},
            dcache,
            icache,
            {"TOTAL", "core", {"ns", "cycles", "instructions"}, true}}},
          {"VME",
           {{"VME-CU", "vme_cu", time},
            {"VME-CU INST", "vme_cu", count},
            {"VME-VEC", "vme_vec", time},
            {"VME-VEC INST", "vme_vec", count},
            {"VME", "vme", share},
            {"VME-MME", "vme_mme", share},
            {"VME-MTE", "mte_vme", share},
            {"VME-MME-MTE", "all_engines", share}}},
          {"MTE",
           {{"MTE", "mte", time},
            {"MTE INST", "mte", count},
            {"MTE", "mte", share},
            {"MTE-MME", "mte_mme", share},
            {"MTE-VME", "mte_vme", share},
            {"MTE-MME-VME", "all_engines", share}}},
          {"MME",
           {{"MME", "mme", time},
            {"MME INST", "mme", count},
            {"MME", "mme", share},
            {"MME-VME", "vme_mme", share},
            {"MME-MTE", "mte_mme", share},
            {"MME-VME-MTE", "all_engines", share}}},
          {"PAL",
           {{"PAL(ALL)", "all_engines", share},
            {"PAL(MTE/MME)", "mte_mme", share},
            {"PAL(MTE/VME)", "mte_vme", share},
            {"PAL(VME/MME)", "vme_mme", share}}},
          {"MCU", {{"MCU INST", "mcu", count}, {"MCU {}", "mcu", time}, dcache, icache}},
          {"MEMORY",
           {{"C0 (DDR -> LLB)", "dma_in", bytes},
            {"C1 (LLB -> DDR)", "dma_out", bytes},
            {"LLB TRAFFIC", "llb", bytes, true},
            {"LLB MISS", "llb_miss", events, true}},
           false},
          {"MEMORY",
           {{"ICMOV", "icmov", bytes},
            {"PLD", "pld", bytes},
            {"L1 -> LLB", "store", bytes},
            {"LLB -> L1", "load", bytes}}},
          {"MEMORY-COL", {{"LLB COLLISION", "llb_collision", {"count"}}}, false},
          {"MEMORY-COL",
           {{"L1 COLLISION", "l1_collision", events},
            {"IM COLLISION", "im_collision", events},
            {"VME BLOCKED", "vector_blocked", share, true}}}};
}

std::vector<const Layout*> choose_layouts(const std::string& modules) {
  static const std::vector<Layout> layouts = make_layouts();
  std::vector<const Layout*> chosen;
  for (const std::string_view name : split(modules, ',')) {
    const size_t before = chosen.size();
    for (const Layout& layout : layouts) {
      if (equals_ignoring_case(trim(name), layout.module) || equals_ignoring_case(name, "all"))
        chosen.push_back(&layout);
    }
    if (chosen.size() == before)
      throw UsageError(
          fmt::format("--sub-module takes DEFAULT, VME, MTE, MME, PAL, MCU, MEMORY, "
                      "MEMORY-COL or ALL, not \"{}\"",
                      name));
  }
  return chosen;
}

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

Json table_json(const Layout& layout, const Cores& all) {
  const Cores cores = layout.is_per_core ? all : Cores{sum_of(all)};
  Json table = {{"module", layout.module}, {"of", layout.is_per_core ? "NPC-CORE" : "SYSDMA-ID"}};
  for (const CoreCounters& core : cores) table["rows"].push_back(core.name);
  for (const Column& column : layout.columns) {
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
                 const std::vector<const Layout*>& layouts) {
  const std::optional<uint64_t> call = store.launcher(store.linked(event));
  const Bound bound = find_bound(cores);
  const Unevenness unevenness = find_unevenness(cores);
  Json tables;
  for (const Layout* layout : layouts) tables.push_back(table_json(*layout, cores));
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
  const std::vector<const Layout*> layouts = choose_layouts(options.modules);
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
  for (const Layout* layout :
       cores.empty() ? std::vector<const Layout*>() : choose_layouts("all")) {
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
