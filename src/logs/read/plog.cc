#include "logs/read/plog.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "logs/read/fields.h"

namespace sonde::logs {
namespace {

// Brackets are rarer than any letter.
bool has_rank_field(std::string_view line) {
  for (size_t at = 3; (at = line.find('[', at + 1)) != std::string_view::npos;) {
    if (line.substr(at - 4).starts_with("rank")) return true;
  }
  return false;
}

// For texts of 8 bytes or more. Calling memcmp for each line cost a tenth of the time.
bool is_same(std::string_view a, std::string_view b) {
  const auto differ_at = [&](size_t at) { return std::memcmp(&a[at], &b[at], 8) != 0; };
  if (a.size() != b.size() || differ_at(a.size() - 8)) return false;
  for (size_t at = 0; at + 8 < a.size(); at += 8) {
    if (differ_at(at)) return false;
  }
  return true;
}

}  // namespace

bool parse_plog_head(std::string_view line, PlogHead& head) {
  if (line.size() < 20 || line[0] != '[') return false;
  size_t at = 0;
  for (size_t level = 0; level < std::size(kLevelNames) && at == 0; ++level) {
    const std::string_view name = kLevelNames[level];
    if (line[1] != name[0] || !line.substr(1).starts_with(name) || line[name.size() + 1] != ']')
      continue;
    head.level = static_cast<Level>(level);
    at = name.size() + 3;
  }
  size_t open = at;
  while (open < line.size() && line[open] != '(' && line[open] != ' ') ++open;
  if (at == 0 || open == at || open - at > 32 || open == line.size() || line[open] != '(')
    return false;
  head.module = line.substr(at, open - at);
  head.pid = 0;
  for (at = open + 1; at < line.size() && at < open + 10 && line[at] >= '0' && line[at] <= '9';
       ++at)
    head.pid = 10 * head.pid + (line[at] - '0');
  const size_t close = line.find("):", at);
  if (close == std::string_view::npos || line[at] != ',') return false;
  head.rest = line.substr(close + 2);
  return true;
}

bool RecordCounter::skim(std::string_view line) {
  const std::string_view start = line.substr(0, line.substr(0, 48).find('('));
  if (start.size() < 8 || start.size() == line.size()) return false;
  Counted& known = counted_[(start.size() * 61 + start[1] * 17 + start.back()) % counted_.size()];
  const bool may_name_rank =
      start.back() == 'L' && start.ends_with(" HCCL") && has_rank_field(line);
  if (is_same(start, known.start) && !may_name_rank) {
    ++*known.counter;
    return is_admitted_ = true;
  }
  PlogHead head;
  if (start.find(kNoBreakSpace) != std::string_view::npos || !parse_plog_head(line, head) ||
      head.level == Level::error ||
      (may_name_rank && !scan_.processes.contains({scan_.files.size() - 1, head.pid})))
    return false;
  enter(head);
  if (is_admitted_ && !filter_.depends_on_origin()) known = {std::string(start), &counter_of(head)};
  return true;
}

void RecordCounter::enter(const PlogHead& head) {
  const auto is_module = [&](const std::string& name) {
    return equals_ignoring_case(name, head.module);
  };
  is_admitted_ = head.level >= filter_.level.value_or(Level::debug) &&
                 (filter_.modules.empty() || std::ranges::any_of(filter_.modules, is_module)) &&
                 (!filter_.depends_on_origin() ||
                  filter_.admits({.pid = head.pid, .time_ns = parse_time(head.rest)}));
  if (is_admitted_) ++counter_of(head);
}

int64_t& RecordCounter::counter_of(const PlogHead& head) {
  constexpr size_t kMostModules = 256;
  auto counts = scan_.counts.find(head.module);
  if (counts == scan_.counts.end()) {
    const bool has_room = scan_.counts.size() < kMostModules;
    counts = scan_.counts.try_emplace(std::string(has_room ? head.module : "others")).first;
  }
  return counts->second[static_cast<size_t>(head.level)];
}

}  // namespace sonde::logs
