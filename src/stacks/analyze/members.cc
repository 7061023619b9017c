#include "stacks/analyze/members.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "base/text.h"
#include "stacks/analyze/analysis.h"

namespace sonde::stacks {
namespace {

// Less than this between snapshots is a heartbeat, not work.
constexpr int64_t kTellingBytes = 4096;

size_t first_own_frame(const Process& process, const Thread& thread) {
  const auto own = std::ranges::find_if_not(
      thread.frames, [&](const Frame& frame) { return is_system_frame(process, frame); });
  return own == thread.frames.end() ? 0 : own - thread.frames.begin();
}

// What a thread does below a wait, or in which line of a loop it is, comes and goes.
std::string path_key(const Process& process, const Thread& thread, const Wait& wait, bool exact) {
  size_t frame = wait.kind != Wait::none ? wait.frame : first_own_frame(process, thread);
  if (frame >= thread.frames.size()) return {};
  std::string key(wait.operation);
  if (wait.kind == Wait::none) {
    const Frame& leaf = thread.frames[frame];
    key = exact ? frame_key(process, leaf) : leaf.levels->back().function;
  }
  while (++frame < thread.frames.size()) (key += '\n') += frame_key(process, thread.frames[frame]);
  return key;
}

std::vector<const Thread*> samples_of(const Process& process, const Thread& thread) {
  std::vector<const Thread*> samples;
  for (const Thread& other : process.earlier) {
    if (other.tid == thread.tid && !other.frames.empty()) samples.push_back(&other);
  }
  return samples;
}

std::string function_text(const Process& process, const Frame& frame, const Level& level) {
  if (level.function.empty()) return frame_key(process, frame);
  return shortened(level.function.substr(0, level.function.find('(', 1)), 120);
}

std::string site_text(const Process& process, const Frame& frame, const Level& level) {
  const std::string name = function_text(process, frame, level);
  return level.line == 0 ? name
                         : fmt::format("{} at {}:{}", name, base_name(level.file), level.line);
}

// Goes outwards from `first` to the first level with a line of the user's own.
std::string caller_text(const Process& process, const Thread& thread, size_t first) {
  constexpr size_t kFarthest = 48;
  for (size_t i = first; i < std::min(thread.frames.size(), first + kFarthest); ++i) {
    const Frame& frame = thread.frames[i];
    for (const Level& level : *frame.levels) {
      if (level.line != 0 && !level.is_library() && !is_system_frame(process, frame)) {
        return site_text(process, frame, level);
      }
    }
  }
  if (first >= thread.frames.size()) return {};
  return site_text(process, thread.frames[first], thread.frames[first].levels->front());
}

std::string called_from(std::string callee, const std::string& caller) {
  callee.erase(0, std::min(callee.find_first_not_of('_'), callee.size()));
  if (callee.starts_with("GI_")) callee.erase(0, callee.find_first_not_of('_', 3));
  return caller.empty() ? callee : fmt::format("{}, called from {}", callee, caller);
}

bool waits_for_child(const Thread& thread) {
  if (thread.frames.empty()) return false;
  const std::string& function = thread.frames[0].levels->back().function;
  return thread.wait_channel == "do_wait" || function.ends_with("wait4") ||
         function.ends_with("waitpid") || function.ends_with("waitid");
}

struct Choice {
  const Thread* thread = nullptr;
  Wait wait;
};

// The main thread speaks for a process, unless it has handed a collective to another one.
Choice choose_thread(const Process& process) {
  Choice choice;
  for (const Thread& thread : process.threads) {
    if (thread.frames.empty()) continue;
    Wait wait = find_wait(thread);
    if (choice.thread == nullptr ||
        (choice.wait.kind < Wait::collective && wait.kind >= Wait::collective)) {
      choice = {&thread, std::move(wait)};
    }
  }
  if (choice.thread == nullptr || choice.wait.kind != Wait::none) return choice;
  for (const Thread* sample : samples_of(process, *choice.thread)) {
    if (Wait wait = find_wait(*sample); wait.is_poll()) return {sample, std::move(wait)};
  }
  return choice;
}

void describe_member(const std::vector<Process>& processes, Member& member) {
  std::optional<std::tuple<bool, bool, bool, bool, bool>> best;
  for (const size_t index : member.processes) {
    const Process& process = processes[index];
    Choice choice = choose_thread(process);
    const auto merit = std::tuple(
        process.has_crashed(), choice.wait.kind != Wait::none, !process.threads.empty(),
        choice.thread == nullptr || !waits_for_child(*choice.thread), !process.inherits_rank);
    if (best && merit <= *best) continue;
    best = merit;
    member.lead = index;
    member.thread = process.has_crashed() ? nullptr : choice.thread;
    member.wait = process.has_crashed() ? Wait{} : std::move(choice.wait);
  }
  if (member.thread == nullptr) return;
  const Process& lead = processes[member.lead];
  const Thread& thread = *member.thread;
  member.activity = member.wait.is_poll() && !lead.earlier.empty() ? Activity::spinning
                                                                   : activity_of(lead, thread);
  member.key = path_key(lead, thread, member.wait, member.activity == Activity::stuck);
  member.place =
      member.wait.kind == Wait::none
          ? place_of(lead, thread)
          : called_from(member.wait.call, caller_text(lead, thread, member.wait.frame + 1));
}

}  // namespace

std::string_view activity_name(Activity activity) {
  constexpr std::string_view kNames[] = {"", "stuck", "spinning", "progressing"};
  return kNames[static_cast<size_t>(activity)];
}

Activity activity_of(const Process& process, const Thread& thread) {
  const std::vector<const Thread*> samples = samples_of(process, thread);
  if (samples.empty() || thread.frames.empty()) return Activity::unknown;
  const auto was_running = [](const Thread* sample) { return sample->state == 'R'; };
  const bool is_busy = thread.usage.cpu_ns > thread.usage.elapsed_ns / 16 ||
                       (thread.state == 'R' && std::ranges::all_of(samples, was_running));
  const Wait wait = find_wait(thread);
  const std::string key = path_key(process, thread, wait, !is_busy);
  for (const Thread* sample : samples) {
    if (path_key(process, *sample, find_wait(*sample), !is_busy) != key)
      return Activity::progressing;
  }
  if (wait.kind == Wait::none && thread.usage.io_bytes >= kTellingBytes)
    return Activity::progressing;
  return is_busy ? Activity::spinning : Activity::stuck;
}

std::string place_of(const Process& process, const Thread& thread) {
  const size_t own = first_own_frame(process, thread);
  std::string caller = caller_text(process, thread, own);
  if (own == 0) return caller;
  const Frame& callee = thread.frames[own - 1];
  return called_from(function_text(process, callee, callee.levels->back()), caller);
}

std::string python_place_of(const Process& process, const Thread& thread) {
  const auto first = std::ranges::find_if(
      thread.frames, [](const Frame& frame) { return frame.levels->front().language == "python"; });
  return caller_text(process, thread, first - thread.frames.begin());
}

std::vector<Member> find_members(const std::vector<Process>& processes) {
  // Under srun torchrun, each node's torchrun has a rank of Slurm's, which is not one of the job's.
  record::Launcher innermost = record::Launcher::none;
  for (const Process& process : processes) innermost = std::max(innermost, process.launcher);
  std::map<int64_t, std::vector<size_t>> ranks;
  for (size_t i = 0; i < processes.size(); ++i) {
    if (processes[i].rank && processes[i].launcher == innermost)
      ranks[*processes[i].rank].push_back(i);
  }
  std::vector<Member> members;
  members.reserve(ranks.size());
  for (auto& [rank, indexes] : ranks) members.push_back({rank, std::move(indexes)});
  for (size_t i = 0; ranks.empty() && i < processes.size(); ++i) {
    if (!processes[i].threads.empty()) members.push_back({std::nullopt, {i}});
  }
  parallel_slices(members.size(), 64, [&](size_t first, size_t last) {
    for (size_t i = first; i < last; ++i) describe_member(processes, members[i]);
  });
  return members;
}

}  // namespace sonde::stacks
