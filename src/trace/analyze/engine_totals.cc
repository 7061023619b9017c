#include "trace/analyze/engine_totals.h"

namespace sonde::trace {
namespace {

struct CounterAccumulator {
  int64_t calls = 0;
  int64_t time = 0;
  CoreCounters counters;
};

DmaTotal dma_total(const CounterAccumulator& sums, std::string_view channel) {
  DmaTotal total{sums.counters.value(channel, "bytes")};
  if (total.bytes && sums.time > 0) total.gb_per_s = *total.bytes / static_cast<double>(sums.time);
  return total;
}

EngineTotal engine_total(std::string_view name, const CounterAccumulator& sums) {
  const std::string_view unit = unit_of({sums.counters}, "mcu");
  const auto work = [&](std::string_view engine) { return sums.counters.value(engine, unit); };
  return {std::string(name),
          sums.calls,
          sums.time,
          std::string(unit),
          work("mcu"),
          work("mte"),
          work("mme"),
          work("vme_cu"),
          work("vme_vec"),
          dma_total(sums, "dma_in"),
          dma_total(sums, "dma_out")};
}

}  // namespace

std::vector<EngineTotal> engine_totals(const Store& store, const Selection& selection) {
  std::map<std::string_view, CounterAccumulator> by_name;
  for_each_measured(store, selection, [&](uint64_t i) {
    std::vector<CoreCounters> cores = counters_of(store, i);
    if (cores.empty()) return;
    CounterAccumulator& sums = by_name[store.label(i).name];
    ++sums.calls;
    accumulate(sums.time, store.duration(i));
    cores.push_back(std::move(sums.counters));
    sums.counters = sum_of(cores);
  });
  std::vector<EngineTotal> totals;
  for (const auto& [name, sums] : by_name) totals.push_back(engine_total(name, sums));
  std::ranges::stable_sort(totals, std::greater(), &EngineTotal::time);
  return totals;
}

}  // namespace sonde::trace
