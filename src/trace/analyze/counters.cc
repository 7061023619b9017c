#include "trace/analyze/counters.h"

#include <cmath>
#include <unordered_set>

#include "base/text.h"
#include "trace/analyze/counter_names.h"
#include "trace/json_cursor.h"

namespace sonde::trace {
namespace {

using Members = std::vector<std::pair<std::string, std::string>>;

constexpr std::string_view kEngineNames[] = {"mte", "mme", "vme_cu", "vme_vec"};

Members members_of(const Store& store, uint64_t event) {
  const std::string args = store.args(event);
  Members members;
  JsonCursor cursor(args, false);
  cursor.members([&](std::string_view key) {
    members.emplace_back(unescaped(key), unescaped(cursor.text()));
  });
  return members;
}

std::string text_of(const Members& members, std::string_view key) {
  const auto found = std::ranges::find(members, key, &Members::value_type::first);
  return found == members.end() ? "" : found->second;
}

void add_reading(CoreCounters& core, const CounterMapping& mapping, double value,
                 const std::string& name) {
  const Reading reading{value * mapping.scale, fmt::format("{} {}", mapping.source, name)};
  const auto [entry, is_new] = core.readings.try_emplace(std::string(mapping.key), reading);
  if (is_new) return;
  if (mapping.is_summed) {
    entry->second = {entry->second.value + reading.value, entry->second.source + " + " + name};
  } else if (reading.value > entry->second.value) {
    entry->second = reading;
  }
}

void derive_shares(CoreCounters& core) {
  for (const std::string_view engine : kEngineNames) {
    for (const std::string_view unit : {"cycles", "ns"}) {
      const Reading* part = core.find(engine, unit);
      const Reading* whole = core.find("core", unit);
      if (part != nullptr && whole != nullptr && whole->value > 0)
        core.readings.try_emplace(
            fmt::format("{}.percent", engine),
            Reading{100 * part->value / whole->value, part->source + " over " + whole->source});
    }
  }
  for (const std::string_view engine : {"vme_cu", "vme_vec"}) {
    if (const Reading* share = core.find(engine, "percent"))
      core.readings.try_emplace("vme.percent", *share);
  }
}

// Adds one row called `name`, or else one for each kind of core that the counters' names imply.
void add_rows(const Members& members, const std::string& name, std::vector<CoreCounters>& rows) {
  const std::string source = text_of(members, "source");
  std::map<std::string_view, CoreCounters> found;
  for (const auto& [key, text] : members) {
    const std::optional<double> value = parse_number(text);
    if (!value || *value < 0) continue;
    const auto [kind, mappings] = mappings_of(key);
    for (const CounterMapping& mapping : mappings)
      add_reading(found[name.empty() ? kind : ""], mapping, *value, key);
    if (is_model_key(key))
      found[""].readings[key] = {*value, source.empty() ? "the runtime" : source};
  }
  for (auto& [kind, core] : found) {
    // msprof gives zeros for the kind of core that a kernel does not use.
    const Reading* time = core.find("core", "ns");
    if (!kind.empty() && time != nullptr && time->value == 0) continue;
    core.kind = kind.empty() ? text_of(members, "core kind") : kind;
    core.name = !name.empty() ? name : kind.empty() ? "all cores" : fmt::format("{} cores", kind);
    derive_shares(core);
    rows.push_back(std::move(core));
  }
}

void add_rows(const Store& store, uint64_t event, std::vector<CoreCounters>& rows) {
  const Members members = members_of(store, event);
  std::string name = text_of(members, "core");
  const std::optional<int64_t> number = parse_integer(store.track(event).tid);
  if (name.empty() && store.label(event).kind == Kind::core && store.link(event) != 0 &&
      number >= 0)
    name = fmt::format("NPC_{:02}", *number);
  add_rows(members, name, rows);
}

std::vector<uint64_t> linked_of_kind(const Store& store, uint64_t event, Kind kind) {
  std::vector<uint64_t> found;
  for (const Link& link : store.linked(event)) {
    if (link.event < store.size() && store.label(link.event).kind == kind)
      found.push_back(link.event);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

std::optional<int64_t> whole_number(CounterValue value) {
  return value && *value < 9e18 ? std::optional<int64_t>(std::llround(*value)) : std::nullopt;
}

const Reading* CoreCounters::find(std::string_view quantity, std::string_view unit) const {
  const auto found = readings.find(fmt::format("{}.{}", quantity, unit));
  return found == readings.end() ? nullptr : &found->second;
}

CounterValue CoreCounters::value(std::string_view quantity, std::string_view unit) const {
  const Reading* reading = find(quantity, unit);
  return reading != nullptr && std::isfinite(reading->value) ? CounterValue(reading->value)
                                                             : std::nullopt;
}

CoreCounters sum_of(const std::vector<CoreCounters>& cores) {
  CoreCounters sum{"all"};
  for (const CoreCounters& core : cores) {
    for (const auto& [key, reading] : core.readings)
      sum.readings.try_emplace(key, Reading{0, reading.source}).first->second.value +=
          reading.value;
  }
  return sum;
}

std::vector<CoreCounters> counters_of(const Store& store, uint64_t event) {
  const Kind kind = store.label(event).kind;
  if (kind != Kind::kernel && kind != Kind::core) return {};
  std::vector<uint64_t> core_events = linked_of_kind(store, event, Kind::core);
  std::ranges::stable_sort(core_events, {},
                           [&](uint64_t i) { return parse_integer(store.track(i).tid); });
  std::vector<CoreCounters> rows;
  for (const uint64_t i : core_events.empty() ? std::vector{event} : core_events)
    add_rows(store, i, rows);
  return rows;
}

void for_each_measured(const Store& store, const Selection& selection,
                       const std::function<void(uint64_t)>& visit) {
  // Reading every kernel's arguments would be slow, so only the first of each name is checked.
  std::vector<std::optional<bool>> has_own(store.catalog().labels.size());
  const auto is_measured = [&](uint64_t i) {
    if (store.label(i).kind != Kind::kernel) return store.label(i).kind == Kind::core;
    std::optional<bool>& known = has_own[store.label_number(i)];
    if (!known) known = !counters_of(store, i).empty();
    return *known;
  };
  std::unordered_set<uint64_t> links;
  for (uint64_t i = 0, steps = 0; i < store.size(); ++i, store.limit_memory(steps)) {
    if (!is_measured(i) || (store.link(i) != 0 && !links.insert(store.link(i)).second)) continue;
    const std::vector<uint64_t> kernels = linked_of_kind(store, i, Kind::kernel);
    const uint64_t launch = kernels.empty() ? i : kernels[0];
    if (selection.has(store, launch)) visit(launch);
  }
}

std::string_view unit_of(const std::vector<CoreCounters>& cores, std::string_view quantity,
                         std::span<const std::string_view> units) {
  const auto found = std::ranges::find_if(units, [&](std::string_view unit) {
    return std::ranges::any_of(
        cores, [&](const CoreCounters& core) { return core.find(quantity, unit) != nullptr; });
  });
  return found == units.end() ? "" : *found;
}

}  // namespace sonde::trace
