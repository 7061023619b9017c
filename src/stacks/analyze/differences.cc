// Variables that most ranks in one function agree on, and a few do not.
#include <set>

#include "base/text.h"
#include "stacks/analyze/exceptions.h"
#include "stacks/analyze/findings.h"
#include "stacks/analyze/site.h"
#include "stacks/values.h"
#include "symbols/demangle.h"

namespace sonde::stacks {
namespace {

// Addresses differ anyway, and so does what could not be read.
bool is_comparable(const Variable& variable, const Level& level) {
  constexpr size_t kLongest = 70;
  return variable.value && variable.value->size() <= kLongest &&
         variable.declared_line < level.line && variable.value->find("0x") == std::string::npos &&
         variable.value->find_first_of("<") == std::string::npos;
}

class DifferenceFinder {
 public:
  explicit DifferenceFinder(size_t job_size) : job_size_(job_size) {}

  void add_rank(int64_t rank, const Process& process, const Thread& thread) {
    if (!process.values || !ranks_.insert(rank).second) return;
    std::set<std::string_view> functions;  // Of a recursion, only the innermost counts.
    for (const Frame& frame : thread.frames) {
      for (size_t i = 0; i < frame.levels->size(); ++i) {
        const Level& level = (*frame.levels)[i];
        const Values::Scope* scope = scope_of(process, frame, i);
        if (scope != nullptr && owner_of(process, frame, level) == job::Owner::user &&
            functions.insert(level.function).second)
          add_scope(rank, level, *scope, functions.size());
      }
    }
  }

  void finish(std::vector<Finding>& findings) const {
    constexpr size_t kMostTold = 8;
    std::multimap<std::pair<int64_t, size_t>, Finding> found;
    for (const auto& [key, readings] : readings_) {
      const auto usual = std::ranges::max_element(
          readings.ranks, {}, [](const auto& entry) { return entry.second.size(); });
      for (const auto& [value, ranks] : readings.ranks) {
        if (&value == &usual->first || !stands_out(readings, value, usual->first)) continue;
        const std::optional<int64_t> gap = distance(value, usual->first);
        found.emplace(std::pair(gap ? std::min<int64_t>(*gap, 2) : 3, readings.depth),
                      describe(std::get<0>(key), readings, value, usual->first));
      }
    }
    for (auto one = found.begin();
         one != found.end() && std::distance(found.begin(), one) < std::ptrdiff_t{kMostTold}; ++one)
      findings.push_back(one->second);
  }

 private:
  struct Readings {
    const Level* level = nullptr;
    size_t depth = 0;
    std::map<std::string_view, std::vector<int64_t>> ranks;  // By value.
    size_t count = 0;
  };

  void add_scope(int64_t rank, const Level& level, const Values::Scope& scope, size_t depth) {
    std::set<std::string_view> names;
    for (const Variable& variable : scope.all) {
      if (!names.insert(variable.name).second || !is_comparable(variable, level)) continue;
      Readings& readings =
          readings_
              .try_emplace({variable.name, level.function, level.file}, Readings{&level, depth})
              .first->second;
      readings.ranks[*variable.value].push_back(rank);
      ++readings.count;
    }
  }

  static std::optional<int64_t> distance(std::string_view one, std::string_view other) {
    constexpr int64_t kLargest = int64_t{1} << 60;
    const std::optional<int64_t> a = parse_integer(one);
    const std::optional<int64_t> b = parse_integer(other);
    if (!a || !b) return std::nullopt;
    return std::abs(std::clamp(*a, -kLargest, kLargest) - std::clamp(*b, -kLargest, kLargest));
  }

  // Two ranks differ in much, so only counters that have come apart are told, and no rank's number.
  static bool stands_out(const Readings& readings, std::string_view value, std::string_view usual) {
    const size_t agreeing = readings.ranks.at(usual).size();
    if (readings.count > 2)
      return agreeing >= 2 && 2 * agreeing > readings.count && readings.ranks.size() <= 3;
    return distance(value, usual) == 1 && parse_integer(value) > 1 && parse_integer(usual) > 1 &&
           parse_integer(value) < 1'000'000 && parse_integer(value) != readings.ranks.at(value)[0];
  }

  Finding describe(std::string_view name, const Readings& readings, std::string_view value,
                   std::string_view usual) const {
    const job::RankSet others(readings.ranks.at(usual));
    const bool are_all =
        readings.count == job_size_ && readings.ranks.size() == 2 && others.size() > 1;
    const std::string& function = readings.level->function;
    return {
        .kind = Kind::values_differ,
        .subject = {job::RankSet(readings.ranks.at(value))},
        .arguments = {
            {"name", std::string(name)},
            {"function", std::string(symbols::without_parameters(function))},
            {"value", std::string(value)},
            {"usual", std::string(usual)},
            {"is_pair", int64_t{readings.count == 2}},
            {"own", job::RankSet(readings.ranks.at(value))},
            {"others", job::nested(are_all ? job::Message{"values.others"}
                                           : job::Message{"values.ranks", {{"ranks", others}}})}}};
  }

  size_t job_size_;
  std::set<int64_t> ranks_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Readings> readings_;
};

}  // namespace

void add_differences(const Analysis& analysis, std::vector<Finding>& findings) {
  DifferenceFinder finder(analysis.roster.ranks.size());
  const auto is_current_rank = [&](const Process& process) {
    return process.rank && !process.inherits_rank &&
           process.attempt == analysis.roster.last_attempt();
  };
  for (const Process& process : analysis.processes) {
    if (is_current_rank(process) && process.crashed_thread() != nullptr)
      finder.add_rank(*process.rank, process, *process.crashed_thread());
  }
  for (const Process& exit : analysis.exits) {
    if (is_current_rank(exit)) finder.add_rank(*exit.rank, exit, telling_thread(exit));
  }
  for (const Member& member : analysis.members) {
    if (member.rank && member.thread != nullptr)
      finder.add_rank(*member.rank, analysis.processes[member.lead], *member.thread);
  }
  finder.finish(findings);
}

}  // namespace sonde::stacks
