#include "stacks/read/merge.h"

#include <algorithm>
#include <map>

#include "stacks/names.h"

namespace sonde::stacks {
namespace {

void forget_crash(Process& process) {
  process.signal.reset();
  process.threads.clear();
  process.failure.reset();
  process.values.reset();
  process.aftermath = Aftermath::died;
}

// A handler that jumped out of a fault looks like one that never returned, but for the outcome.
void drop_faults_of_good_jobs(std::vector<Process>& processes) {
  std::map<std::string, bool> is_good;
  for (const Process& process : processes) {
    if (!process.supervision) continue;
    is_good.try_emplace(directory_of(process.source), true).first->second &=
        process.supervision->job.wait_status == 0;
  }
  for (Process& process : processes) {
    if (process.aftermath == Aftermath::handler_never_returned &&
        is_good[directory_of(process.source)]) {
      forget_crash(process);
    }
  }
}

// Launchers and libraries often crash as they shut down, which says nothing of why the job ended.
// Only one host's times can be compared, and a job may outlive a SIGTERM.
void drop_crashes_of_ended_jobs(std::vector<Process>& processes, Warnings& warnings) {
  constexpr uint64_t kLongestShutdownNs = 60'000'000'000;
  using Place = std::pair<std::string, std::string>;
  const auto place = [](const Process& p) { return Place(directory_of(p.source), p.host); };
  std::map<Place, int64_t> endings;
  for (const Process& process : processes) {
    if (!process.supervision || process.supervision->job.ending_ns <= 0) continue;
    int64_t& first = endings.try_emplace(place(process), INT64_MAX).first->second;
    first = std::min(first, process.supervision->job.ending_ns);
  }
  std::vector<Process*> late;
  for (Process& process : processes) {
    if (!process.signal || !process.time_ns) continue;
    const auto ending = endings.find(place(process));
    if (ending != endings.end() &&
        static_cast<uint64_t>(*process.time_ns) - ending->second < kLongestShutdownNs) {
      late.push_back(&process);
    }
  }
  if (late.empty()) return;
  const Process& first = **std::ranges::min_element(late, {}, &Process::time_ns);
  warnings.add(fmt::format(
      "{} crashed with {}{} after the job was told to end; to see where: sonde analyze {}",
      describe(first), signal_name(first.signal->number),
      late.size() > 1 ? fmt::format(", and {} more crashed,", late.size() - 1) : "", first.source));
  for (Process* process : late) forget_crash(*process);
}

bool has_left_handler(const Process& faulted, const Process& later) {
  const Thread* thread = faulted.crashed_thread();
  if (faulted.aftermath != Aftermath::handler_never_returned || thread == nullptr ||
      !later.has_stacks()) {
    return false;
  }
  const auto is_fault = [&](const Frame& frame) {
    return frame.pc == thread->frames[0].pc && frame.sp == thread->frames[0].sp;
  };
  return std::ranges::none_of(later.threads, [&](const Thread& other) {
    return std::ranges::any_of(other.frames, is_fault);
  });
}

void take_facts(Process& kept, const Process& other) {
  if (!kept.exit_status) {
    kept.exit_status = other.exit_status;
    kept.exit_ns = other.exit_ns;
  }
  if (kept.exit_source.empty()) kept.exit_source = other.exit_source;
  if (!kept.sigterm_ns) kept.sigterm_ns = other.sigterm_ns;
  if (!kept.start_ns || (other.start_ns && other.start_ns < kept.start_ns))
    kept.start_ns = other.start_ns;
  kept.has_changed_rank |= other.has_changed_rank;
  // A program may overwrite its environment, but the agent has read it before.
  const bool knows_more = other.placement.is_ranked() &&
                          (!kept.placement.is_ranked() || (kept.observation && !other.observation));
  if (!knows_more) return;
  const int32_t job_size = std::max(kept.placement.job_size, other.placement.job_size);
  kept.rank = other.rank;
  kept.inherits_rank = other.inherits_rank;
  kept.placement = other.placement;
  kept.placement.job_size = job_size;
}

// Moves what is worth keeping of `later` into `kept`. False if they cannot be the same process.
bool absorb(Process& kept, Process& later) {
  if (kept.rank && later.rank && kept.rank != later.rank) return false;
  if (has_left_handler(kept, later)) forget_crash(kept);
  if (kept.has_crashed() && later.has_crashed()) return false;
  if (!kept.threads.empty() && !later.threads.empty() && kept.program != later.program &&
      later.has_stacks()) {
    return false;
  }
  // The SIGTERM that follows sonde's own snapshots finds the job already disturbed.
  constexpr int64_t kLongestShutdownNs = 20'000'000'000;
  const bool is_disturbed = later.was_terminated && kept.observation &&
                            *later.time_ns - *kept.time_ns < kLongestShutdownNs;
  const bool tells_less =
      later.threads.empty() || (!later.has_stacks() && later.has_ended()) || is_disturbed;
  if (!kept.has_crashed() && (kept.threads.empty() || !tells_less)) std::swap(kept, later);
  take_facts(kept, later);
  return true;
}

void add_idle_times(std::vector<Process>& processes) {
  using Key = std::tuple<std::string_view, int64_t, std::optional<int64_t>>;
  std::map<Key, record::Idle> all;
  for (const Process& process : processes) {
    if (!process.supervision) continue;
    for (const record::Idle& idle : process.supervision->idle) {
      all[{process.host, idle.pid, std::nullopt}] = all[{process.host, idle.pid, process.rank}] =
          idle;
    }
  }
  for (Process& process : processes) {
    auto found = all.find({process.host, process.pid.value_or(0), process.rank});
    if (found == all.end()) found = all.find({process.host, process.pid.value_or(0), std::nullopt});
    if (found != all.end()) process.idle = found->second;
  }
}

}  // namespace

void merge_files(std::vector<Process>& processes, Warnings& warnings) {
  drop_faults_of_good_jobs(processes);
  drop_crashes_of_ended_jobs(processes, warnings);
  std::map<std::pair<int64_t, std::string>, std::vector<Process*>> namesakes;
  for (Process& process : processes) {
    if (process.marks_signal_frames && !process.supervision && !process.is_aside) {
      namesakes[{*process.pid, process.host}].push_back(&process);
    }
  }
  std::vector<bool> is_absorbed(processes.size());
  for (auto& [name, files] : namesakes) {
    std::ranges::stable_sort(files, {},
                             [](const Process* p) { return std::pair(p->time_ns, p->start_ns); });
    // Ranks in namespaces of their own all have the same pid.
    std::map<std::optional<int64_t>, Process*> kept;
    for (Process* later : files) {
      // `env RANK=3 job` sets the rank in one program, and starts the next with it.
      if (const auto setter = kept.find(std::nullopt);
          later->rank && setter != kept.end() && setter->second->placement.is_late != 0 &&
          setter->second->placement.has_ranks_of(later->placement)) {
        kept.emplace(later->rank, setter->second);
        kept.erase(setter);
      }
      const auto earlier = !later->rank && kept.size() == 1 ? kept.begin() : kept.find(later->rank);
      if (earlier != kept.end() && absorb(*earlier->second, *later)) {
        is_absorbed[later - processes.data()] = true;
      } else {
        kept[later->rank] = later;
      }
    }
  }
  std::erase_if(processes,
                [&](const Process& one) { return is_absorbed[&one - processes.data()]; });
  add_idle_times(processes);
}

}  // namespace sonde::stacks
