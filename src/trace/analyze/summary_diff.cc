#include "trace/analyze/summary_diff.h"

#include <map>

namespace sonde::trace {
namespace {

void add_changes(Kind kind, const std::vector<EventTotal>& before,
                 const std::vector<EventTotal>& after, std::vector<EventChange>& changes) {
  std::map<std::string_view, EventChange> by_name;
  for (const EventTotal& row : before)
    by_name[row.name] = {.calls_before = row.calls, .time_before = row.times.total};
  for (const EventTotal& row : after) {
    EventChange& change = by_name[row.name];
    change.calls_after = row.calls;
    change.time_after = row.times.total;
  }
  for (auto& [name, change] : by_name) {
    if (change.calls_before == change.calls_after && change.time_change() == 0) continue;
    change.kind = kind;
    change.name = name;
    changes.push_back(std::move(change));
  }
}

}  // namespace

SummaryDiff diff_summaries(Summary before, Summary after) {
  std::vector<EventChange> changes;
  for (const auto& [kind, table] : kEventTables)
    add_changes(kind, before.*table, after.*table, changes);
  std::ranges::stable_sort(changes, std::greater(), [](const EventChange& change) {
    return std::abs(change.time_change());
  });
  std::ranges::copy(before.warnings, std::back_inserter(after.warnings));
  return {std::move(before), std::move(after), std::move(changes)};
}

}  // namespace sonde::trace
