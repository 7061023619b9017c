#include "stacks/model.h"

#include <algorithm>

#include "base/text.h"

namespace sonde::stacks {
namespace {

// Offset 0 alone does not say so: with lld, several mappings of one module have it.
bool starts_another_copy(const Module& module, const Mapping& mapping) {
  if (mapping.offset != 0) return false;
  const Mapping& previous = module.mappings.back();
  if (mapping.access == kAccessUnknown) return previous.offset != 0;
  const bool has_code = std::ranges::any_of(
      module.mappings, [](const Mapping& earlier) { return (earlier.access & kExecute) != 0; });
  if (!has_code) return (mapping.access & kExecute) == 0;
  return (previous.access & kWrite) != 0 && (mapping.access & kWrite) == 0;
}

}  // namespace

const Thread* Process::crashed_thread() const {
  const auto found = std::ranges::find_if(threads, &Thread::crashed);
  return found == threads.end() ? nullptr : &*found;
}

bool Process::has_stacks() const {
  return std::ranges::any_of(threads, [](const Thread& thread) { return !thread.frames.empty(); });
}

bool Process::has_ended() const {
  const auto is_dead = [](const Thread& t) { return t.state == 'Z' || t.state == 'X'; };
  return !threads.empty() && std::ranges::all_of(threads, is_dead);
}

bool Process::is_idle() const {
  constexpr int64_t kLongestGapNs = 2'000'000'000;
  return idle && time_ns && idle->begin_ns < *time_ns && *time_ns - kLongestGapNs < idle->end_ns;
}

std::string_view Process::short_name() const {
  const std::string_view name = base_name(program);
  if (!name.starts_with("python") && !is_shell()) return name;
  for (size_t i = 1; i < command.size(); ++i) {
    const std::string& word = command[i];
    const bool is_script = word.ends_with(".py") || word.ends_with(".sh") ||
                           command[i - 1] == "-m" || (i == 1 && !word.starts_with('-'));
    if (is_script && word.find(' ') == word.npos) return base_name(word);
  }
  return name;
}

std::optional<int64_t> code_time_ns(const Process& process, const Frame& frame) {
  constexpr int64_t kSecondNs = 1'000'000'000;
  const int64_t built_s =
      frame.module >= 0 && !frame.is_given ? process.modules[frame.module].modified_s : 0;
  if (built_s > 0 && built_s < INT64_MAX / kSecondNs) return built_s * kSecondNs + (kSecondNs - 1);
  return process.start_ns ? process.start_ns : process.time_ns;
}

std::string alike_text(std::span<const Process* const> others) {
  constexpr size_t kMostNamed = 8;
  std::vector<int64_t> ranks;
  std::string names;
  size_t unranked = 0;
  for (const Process* process : others) {
    if (process->rank) {
      ranks.push_back(*process->rank);
    } else if (++unranked <= kMostNamed) {
      names += (names.empty() ? "" : "; ") + describe(*process);
    }
  }
  if (unranked > kMostNamed) names += "; ...";
  if (!ranks.empty()) names = numbered("rank", ranks) + (names.empty() ? "" : "; ") + names;
  return fmt::format("The same in {}: {}.", counted(others.size(), "other process"), names);
}

const Mapping* mapping_at(std::span<const Mapping> mappings, uint64_t address) {
  const auto found = std::ranges::upper_bound(mappings, address, {}, &Mapping::end);
  return found != mappings.end() && found->contains(address) ? &*found : nullptr;
}

void Process::add_modules_from_mappings() {
  for (const Mapping& mapping : mappings) {
    if (mapping.path.empty() || (mapping.path.starts_with('[') && mapping.path != "[vdso]"))
      continue;
    if (modules.empty() || modules.back().path != mapping.path ||
        starts_another_copy(modules.back(), mapping)) {
      modules.push_back({.path = mapping.path, .start = mapping.begin, .deleted = mapping.deleted});
    }
    modules.back().end = mapping.end;
    modules.back().mappings.push_back({mapping, mapping.offset, mapping.access});
  }
}

int32_t Process::module_at(uint64_t address) const {
  const auto next = std::ranges::upper_bound(modules, address, {}, &Module::start);
  if (next == modules.begin() || address >= next[-1].end) return -1;
  return static_cast<int32_t>(next - modules.begin() - 1);
}

Mapping to_mapping(const MapsLine& line) {
  return {{line.start, line.end}, line.offset, line.access, line.deleted, std::string(line.path)};
}

std::vector<Mapping> parse_mappings(std::string_view text) {
  std::vector<Mapping> mappings;
  for (const std::string_view row : split(text, '\n')) {
    if (MapsLine line; parse_maps_line(row, line)) mappings.push_back(to_mapping(line));
  }
  std::ranges::stable_sort(mappings, {}, &Mapping::begin);
  return mappings;
}

std::string describe(const Process& process) {
  std::string details(base_name(process.program));
  if (process.pid) details += fmt::format("{}pid {}", details.empty() ? "" : ", ", *process.pid);
  if (details.empty()) details = process.source;
  if (!process.host.empty()) details += " on " + process.host;
  if (!process.rank) return details;
  return fmt::format("{}rank {} ({})", process.inherits_rank ? "a child of " : "", *process.rank,
                     details);
}

}  // namespace sonde::stacks
