#include "stacks/analyze/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "stacks/analyze/blame.h"
#include "stacks/flight/blame_flights.h"
#include "stacks/names.h"
#include "stacks/resolve/python_frames.h"

namespace sonde::stacks {
namespace {

// Deep enough to get past abort() and its callers, and to ignore how deep a recursion went.
constexpr size_t kSignatureDepth = 12;

std::string crash_signature(const Process& process) {
  std::string signature = std::to_string(process.signal ? process.signal->number : 0);
  const Thread* thread = process.crashed_thread();
  if (thread == nullptr && !process.threads.empty()) thread = &process.threads.front();
  for (size_t i = 0; thread != nullptr && i < std::min(thread->frames.size(), kSignatureDepth);
       ++i) {
    signature += '\n' + frame_key(process, thread->frames[i]);
  }
  return signature;
}

std::string why_crashed(const Process& process, bool is_first) {
  std::string why = is_first ? "crashed first" : "crashed";
  if (process.signal) why += " with " + signal_name(process.signal->number);
  const Thread* thread = process.crashed_thread();
  if (thread != nullptr && !thread->frames.empty()) why += " in " + place_of(process, *thread);
  return why;
}

void group_crashes(Analysis& analysis) {
  std::map<std::string, size_t> numbers;
  for (size_t i = 0; i < analysis.processes.size() && analysis.processes[i].has_crashed(); ++i) {
    const Process& process = analysis.processes[i];
    const auto [entry, is_new] = numbers.try_emplace(crash_signature(process), numbers.size());
    if (is_new) analysis.groups.emplace_back();
    analysis.groups[entry->second].members.push_back(i);
    const bool is_first = i == 0 && process.time_ns && analysis.processes.size() > 1;
    if (is_new && process.signal)
      analysis.suspects.push_back({i, process.rank, why_crashed(process, is_first)});
  }
}

void group_places(Analysis& analysis) {
  std::map<std::string_view, size_t> numbers;
  for (size_t i = 0; i < analysis.members.size(); ++i) {
    if (analysis.members[i].thread == nullptr) continue;
    const auto [entry, is_new] = numbers.try_emplace(analysis.members[i].key, numbers.size());
    if (is_new) analysis.places.emplace_back();
    analysis.places[entry->second].members.push_back(i);
  }
  for (Place& place : analysis.places) {
    std::map<Activity, size_t> counts;
    for (const size_t member : place.members) ++counts[analysis.members[member].activity];
    place.activity =
        std::ranges::max_element(counts, {}, [](const auto& n) { return n.second; })->first;
  }
  std::ranges::stable_sort(analysis.places, std::greater(),
                           [](const Place& place) { return place.members.size(); });
}

void analyze_living(Analysis& analysis, const AnalysisOptions& options) {
  analysis.members = find_members(analysis.processes);
  analysis.tree = merge_stacks(analysis.processes, analysis.members, options.whole_stacks);
  group_places(analysis);
  // After a crash, the other ranks are wherever it found them.
  if (!analysis.groups.empty() || analysis.members.empty()) return;
  blame_deadlocks(analysis);
  blame_absent(analysis, options.expects_every_rank);
  blame_strays(analysis);
}

// Each rank, or process without one, keeps its best reason.
void rank_suspects(Analysis& analysis) {
  std::map<int64_t, size_t> leads;
  for (const Member& member : analysis.members) {
    if (member.rank) leads[*member.rank] = member.lead;
  }
  std::ranges::stable_sort(analysis.suspects, std::greater(), &Suspect::weight);
  std::set<std::pair<std::optional<int64_t>, size_t>> seen;
  std::erase_if(analysis.suspects, [&](const Suspect& suspect) {
    const bool is_new = seen.emplace(suspect.rank, suspect.rank ? 0 : *suspect.process).second;
    return !is_new && suspect.weight != Weight::crashed;
  });
  for (Suspect& suspect : analysis.suspects) {
    if (!suspect.process && leads.contains(*suspect.rank)) suspect.process = leads[*suspect.rank];
  }
}

}  // namespace

std::string frame_key(const Process& process, const Frame& frame) {
  const Level& level = frame.levels->front();
  if (!level.function.empty())
    return fmt::format("{} {}:{}", level.function, base_name(level.file), level.line);
  if (frame.module < 0) return "?";
  const Module& module = process.modules[frame.module];
  return fmt::format("{}+{:#x}", base_name(module.path), frame.pc - module.start);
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

std::string describe(const Analysis& analysis, const Suspect& suspect) {
  return suspect.process ? describe(analysis.processes[*suspect.process])
                         : fmt::format("rank {}", *suspect.rank);
}

std::string members_text(const Analysis& analysis, const std::vector<size_t>& members) {
  std::vector<int64_t> numbers;
  const char* noun = "rank";
  for (const size_t index : members) {
    const Member& member = analysis.members[index];
    if (!member.rank) noun = "pid";
    numbers.push_back(member.rank.value_or(analysis.processes[member.lead].pid.value_or(0)));
  }
  return numbered(noun, std::move(numbers));
}

std::string ranks_text(const std::vector<Suspect>& suspects) {
  std::vector<int64_t> ranks;
  ranks.reserve(suspects.size());
  for (const Suspect& suspect : suspects) ranks.push_back(suspect.rank.value_or(0));
  return numbered("rank", std::move(ranks));
}

void add_warnings(const Analysis& analysis, Warnings& warnings) {
  std::map<std::string_view, std::vector<const Process*>> unread;
  for (const Process& process : analysis.processes) {
    if (std::string warning = python_warning(process); !warning.empty())
      warnings.add(std::move(warning));
    if (process.observation && process.observation->route == record::Route::none &&
        !process.has_ended()) {
      unread[process.why_no_stacks].push_back(&process);
    }
  }
  for (const auto& [why, processes] : unread) {
    warnings.add(fmt::format(
        "no stacks of {}{}: {}; start the job with 'sonde run', which needs no ptrace, or allow "
        "ptrace "
        "(the same user, kernel.yama.ptrace_scope=0, and in a container --cap-add=SYS_PTRACE)",
        describe(*processes[0]),
        processes.size() > 1 ? fmt::format(" and {} more", processes.size() - 1) : "", why));
  }
}

Analysis analyze(Inputs inputs, const AnalysisOptions& options) {
  Analysis analysis;
  analysis.flights = std::move(inputs.flights);
  for (Process& process : inputs.processes) {
    (process.job ? analysis.launchers : analysis.processes).push_back(std::move(process));
  }
  std::vector<Process>& processes = analysis.processes;
  std::ranges::stable_sort(processes, {}, [](const Process& process) {
    const bool crashed = process.has_crashed();
    return std::tuple(!crashed, crashed ? process.time_ns.value_or(INT64_MAX) : 0, !process.rank,
                      process.rank);
  });
  parallel_slices(processes.size(), 64, [&](size_t first, size_t last) {
    for (size_t i = first; i < last; ++i)
      weave_python_frames(processes[i], options.interpreter_frames);
  });
  group_crashes(analysis);
  const auto is_alive = [](const Process& p) { return !p.has_crashed() && !p.threads.empty(); };
  if (std::ranges::any_of(processes, is_alive)) analyze_living(analysis, options);
  blame_flights(analysis);
  rank_suspects(analysis);
  return analysis;
}

}  // namespace sonde::stacks
