#include "trace/analyze/counter_findings.h"

#include <fmt/core.h>

namespace sonde::trace {
namespace {

constexpr double kLeastBoundingPercent = 60;
constexpr double kLeastUnevenRatio = 1.05;

struct Engine {
  std::string_view quantity;
  std::string_view name;
  std::string_view work;
};
constexpr Engine kEngines[] = {
    {"mme", "MME", "matrix arithmetic"},         {"vme_cu", "VME-CU", "vector arithmetic"},
    {"vme_vec", "VME-VEC", "vector arithmetic"}, {"mte", "MTE", "moving data"},
    {"dma", "DMA", "the device's memory"},       {"mcu", "MCU", "scalar work"}};

using Ranking = std::multimap<double, const Engine*, std::greater<>>;

// Ranks the engines by their mean busy percentage on the kind of core where that is highest.
Ranking by_time(const std::vector<CoreCounters>& cores) {
  Ranking ranking;
  for (const Engine& engine : kEngines) {
    std::map<std::string_view, std::pair<double, double>> kinds;
    for (const CoreCounters& core : cores) {
      const Reading* share = core.find(engine.quantity, "percent");
      if (share == nullptr) continue;
      kinds[core.kind].first += share->value;
      ++kinds[core.kind].second;
    }
    double most = 0;
    for (const auto& [kind, sum] : kinds) most = std::max(most, sum.first / sum.second);
    if (!kinds.empty()) ranking.emplace(most, &engine);
  }
  return ranking;
}

Bound by_instructions(const std::vector<CoreCounters>& cores) {
  Ranking ranking;
  double total = 0;
  for (const Engine& engine : kEngines) {
    double sum = 0;
    for (const CoreCounters& core : cores) {
      if (const Reading* count = core.find(engine.quantity, "instructions")) sum += count->value;
    }
    ranking.emplace(sum, &engine);
    total += sum;
  }
  if (total == 0) return {"", "Not known: the source measures no engine."};
  const auto& [count, top] = *ranking.begin();
  return {"", fmt::format("Probably {} ({}), with {:.0f}% of the instructions; the source measures "
                          "no time.",
                          top->work, top->name, 100 * count / total)};
}

}  // namespace

Bound find_bound(const std::vector<CoreCounters>& cores) {
  const Ranking ranking = by_time(cores);
  if (ranking.empty()) return by_instructions(cores);
  const auto& [share, top] = *ranking.begin();
  if (share < kLeastBoundingPercent)
    return {"", fmt::format("Waiting: the busiest engine, {}, works for only {:.0f}% of the time.",
                            top->name, share)};
  std::string text =
      fmt::format("{} ({}), busy for {:.0f}% of the time", top->work, top->name, share);
  text[0] = static_cast<char>(std::toupper(text[0]));
  if (const auto next = std::next(ranking.begin()); next != ranking.end())
    text += fmt::format("; next is {} with {:.0f}%", next->second->name, next->first);
  return {std::string(top->name), text + '.'};
}

Unevenness find_unevenness(const std::vector<CoreCounters>& cores) {
  const std::string_view unit = unit_of(cores, "core");
  std::map<std::string_view, std::multimap<double, std::string_view>> kinds;
  for (const CoreCounters& core : cores) {
    if (const Reading* work = core.find("core", unit))
      kinds[core.kind].emplace(work->value, core.name);
  }
  Unevenness worst{{}, "", "Not known: the source has no figures for single cores."};
  for (const auto& [kind, works] : kinds) {
    double sum = 0;
    for (const auto& [work, name] : works) sum += work;
    const auto& [most, busiest] = *works.rbegin();
    const double ratio = most * static_cast<double>(works.size()) / sum;
    if (works.size() < 2 || sum == 0 || ratio <= worst.ratio) continue;
    const std::string_view measure = unit == "ns" ? "time" : unit;
    worst = {ratio, std::string(busiest),
             ratio < kLeastUnevenRatio
                 ? fmt::format("Even: no core's {} exceed the mean by 5%.",
                               unit == "ns" ? "times" : unit)
                 : fmt::format("Uneven: {} has {:.2f}x the mean {}, and {} has {:.2f}x. An even "
                               "split would save {:.0f}%.",
                               busiest, ratio, measure, works.begin()->second,
                               ratio * works.begin()->first / most, 100 * (1 - 1 / ratio))};
  }
  return worst;
}

}  // namespace sonde::trace
