// What a kernel's cores did, in terms that are the same for every vendor.
#pragma once

#include <functional>
#include <map>

#include "trace/selection.h"

namespace sonde::trace {

// A key is "quantity.unit", such as "mte.cycles". docs/counters.md lists them.
struct Reading {
  double value = 0;
  std::string source;
};

// Absent if it was not measured.
using CounterValue = std::optional<double>;

// The nearest integer, as which all but percentages are shown; absent if it is too large.
std::optional<int64_t> whole_number(CounterValue value);

struct CoreCounters {
  std::string name;
  std::string kind;  // Only cores of one kind are compared.
  std::map<std::string, Reading, std::less<>> readings;

  const Reading* find(std::string_view quantity, std::string_view unit) const;
  CounterValue value(std::string_view quantity, std::string_view unit) const;
};

CoreCounters sum_of(const std::vector<CoreCounters>& cores);

// The counters of a kernel's launch, or of one core's part in it; empty if it has none.
std::vector<CoreCounters> counters_of(const Store& store, uint64_t event);

// Calls `visit` once for each launch that may have counters.
void for_each_measured(const Store& store, const Selection& selection,
                       const std::function<void(uint64_t event)>& visit);

// The units of a core's work, in order of preference.
constexpr std::string_view kWorkUnits[] = {"cycles", "ns", "instructions"};

// The first of `units` in which some core has the quantity; empty if there is none.
std::string_view unit_of(const std::vector<CoreCounters>& cores, std::string_view quantity,
                         std::span<const std::string_view> units = kWorkUnits);

}  // namespace sonde::trace
