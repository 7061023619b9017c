#include "stacks/analyze/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "base/text.h"
#include "stacks/analyze/enrolment.h"
#include "stacks/analyze/exits.h"
#include "stacks/analyze/site.h"
#include "stacks/failure.h"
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

void group_crashes(Analysis& analysis) {
  std::map<std::string, size_t> numbers;
  for (size_t i = 0; i < analysis.processes.size() && analysis.processes[i].has_crashed(); ++i) {
    const Process& process = analysis.processes[i];
    const auto [entry, is_new] = numbers.try_emplace(crash_signature(process), numbers.size());
    if (is_new) analysis.groups.emplace_back();
    analysis.groups[entry->second].members.push_back(i);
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
  analysis.members = find_members(analysis.processes, analysis.roster.last_attempt());
  if (options.merges_stacks)
    analysis.tree = merge_stacks(analysis.processes, analysis.members, options.whole_stacks);
  group_places(analysis);
}

// Sorts pointers, since a process is large.
void distribute(std::vector<Process> all, Analysis& analysis) {
  std::vector<Process*> order;
  for (Process& process : all) order.push_back(&process);
  std::ranges::stable_sort(order, {}, [](const Process* process) {
    const bool crashed = process->has_crashed();
    return std::tuple(!crashed, crashed ? process->time_ns.value_or(INT64_MAX) : 0, !process->rank,
                      process->rank);
  });
  analysis.processes.reserve(all.size());
  for (Process* process : order) {
    (process->supervision                                        ? analysis.supervisors
     : !process->is_aside                                        ? analysis.processes
     : process->failure->alarm                                   ? analysis.near_limit
     : process->failure->reason == record::Reason::thread_failed ? analysis.failed_threads
                                                                 : analysis.exits)
        .push_back(std::move(*process));
  }
  keep_telling_exits(analysis.exits);
}

}  // namespace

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
  if (analysis.roster.has_guessed_nodes) {
    warnings.add(
        "nothing tells which node is which, so ranks are numbered in the order of the hosts' "
        "names; "
        "set NODE_RANK on each node");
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

Analysis analyze(std::vector<Process> processes, const AnalysisOptions& options) {
  parallel_slices(processes.size(), 64, [&](size_t first, size_t last) {
    for (size_t i = first; i < last; ++i)
      weave_python_frames(processes[i], options.interpreter_frames);
  });
  Analysis analysis;
  analysis.roster = enrol(processes);
  if (!options.expects_every_rank) analysis.roster.size = 0;
  distribute(std::move(processes), analysis);
  group_crashes(analysis);
  const auto is_alive = [&](const Process& p) {
    return !p.has_crashed() && !p.threads.empty() && p.attempt == analysis.roster.last_attempt();
  };
  if (std::ranges::any_of(analysis.processes, is_alive)) analyze_living(analysis, options);
  return analysis;
}

}  // namespace sonde::stacks
