#include "stacks/read/live/observe.h"

#include <unistd.h>

#include <filesystem>
#include <future>
#include <thread>

#include "base/system.h"
#include "base/task_state.h"
#include "base/text.h"
#include "record/values.h"
#include "stacks/read/live/file_locks.h"
#include "stacks/read/live/routes.h"
#include "stacks/read/process_file.h"
#include "unwind/machine.h"

namespace sonde::stacks {
namespace {

using namespace std::chrono_literals;
using record::Route;

// Even /proc blocks on a process that is stuck in a page fault.
constexpr auto kLongestLook = 15s;
constexpr size_t kMostAtOnce = 256;

// Returns the size of the process's job.
int32_t introduce(int pid, record::Writer& out) {
  record::Placement placement = record::placement_in_environment(proc_file(pid, "environ"));
  const int parent = record::parse_count(status_field(proc_file(pid, "status"), "PPid"));
  placement.is_inherited =
      placement.is_ranked() && !is_sonde(parent) &&
      record::placement_in_environment(proc_file(parent, "environ")).has_ranks_of(placement);
  out.introduce({wall_clock_ns(), pid, parent, placement.rank, unwind::kHost.elf_machine,
                 placement.launcher, placement.is_inherited},
                host_name(), program_of(pid), command_of(pid));
  out.add(record::PlacementRecord{placement});
  return placement.job_size;
}

struct Outcome {
  Route route = Route::none;
  std::string why;
};

Outcome snapshot(int pid, const std::vector<Task>& tasks, const Sampling& sampling,
                 unwind::ValueBudget budget, const std::string& run_folder, record::Writer& out) {
  const std::optional<std::string> refusal =
      snapshot_by_ptrace(tasks, sampling.wakes_sleepers, budget, out);
  if (!refusal) return {Route::ptrace};
  const std::string folder = agent_folder(pid, run_folder);
  if (folder.empty()) return {Route::none, *refusal + ", and it has no agent"};
  if (!sampling.wakes_sleepers && tasks[0].thread.state == 'S' && starts_over(tasks[0].call)) {
    snapshot_of_states(tasks, out);
    return {Route::agent};
  }
  const std::optional<std::string> silence =
      snapshot_by_agent(pid, folder, tasks, budget.first_thread > 0, out);
  return silence ? Outcome{Route::unanswered, *refusal + ", and " + *silence}
                 : Outcome{Route::agent};
}

// Measured between snapshots, so that the agent's own work does not count.
void wait_and_measure(int pid, const std::vector<Task>& tasks, double seconds,
                      record::Writer& out) {
  const std::vector<record::Usage> before = read_usage(pid, tasks);
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  const std::vector<record::Usage> after = read_usage(pid, tasks);
  for (size_t i = 0; i < tasks.size(); ++i) {
    out.add(record::Usage{after[i].own_tid, after[i].elapsed_ns - before[i].elapsed_ns,
                          after[i].cpu_ns - before[i].cpu_ns,
                          after[i].io_bytes - before[i].io_bytes});
  }
}

std::string observe_one(int pid, const Sampling& sampling, const std::string& run_folder,
                        const std::shared_future<std::string>& locks) {
  record::Writer out;
  const int32_t job_size = introduce(pid, out);
  const bool takes_values =
      sampling.takes_values && environment(record::kNoValuesVariable).empty() &&
      record::find_variable(proc_file(pid, "environ"), record::kNoValuesVariable).empty();
  const unwind::ValueBudget budget =
      takes_values ? unwind::ValueBudget::of(false, job_size) : unwind::ValueBudget();
  std::optional<Outcome> best;
  for (int64_t sample = 1; sample <= sampling.count; ++sample) {
    const std::vector<Task> tasks = read_tasks(pid);
    if (tasks.empty()) break;
    // A snapshot interrupts a wait for a lock, so the locks are read before it.
    if (sample == 1 && std::ranges::any_of(tasks, may_wait_for_file_lock))
      add_file_lock(pid, locks.get(), out);
    const Outcome outcome =
        snapshot(pid, tasks, sampling, sample == sampling.count ? budget : unwind::ValueBudget(),
                 run_folder, out);
    if (!best) best = outcome;
    if (!outcome.why.empty()) {
      if (sample == 1) snapshot_of_states(tasks, out);
      break;
    }
    if (sample < sampling.count) wait_and_measure(pid, tasks, sampling.interval_s, out);
  }
  if (!best) return {};
  out.add(record::Observation{job_size, best->route}, {record::terminated(best->why)});
  return out.content();
}

std::string observe_states(int pid, const std::string& why) {
  record::Writer out;
  out.introduce({wall_clock_ns(), pid}, host_name(), program_of(pid), {});
  snapshot_of_states(read_tasks(pid), out);
  out.add(record::Observation{0, Route::unanswered}, {record::terminated(why)});
  return out.content();
}

void observe_batch(std::span<const int> pids, const Sampling& sampling,
                   const std::string& run_folder, std::vector<Observed>& all) {
  std::vector<std::future<std::string>> files;
  // Reading them takes some 10 ms, for which the kernel holds up all of the host's file locks.
  const std::shared_future<std::string> locks =
      std::async(std::launch::deferred, [] { return try_read_file("/proc/locks").value_or(""); });
  for (const int pid : pids) {
    std::packaged_task<std::string()> task(
        [=] { return observe_one(pid, sampling, run_folder, locks); });
    files.push_back(task.get_future());
    std::thread(std::move(task)).detach();
  }
  const auto deadline = std::chrono::steady_clock::now() + kLongestLook +
                        sampling.count * std::chrono::duration<double>(sampling.interval_s + 1);
  for (size_t i = 0; i < pids.size(); ++i) {
    try {
      if (files[i].wait_until(deadline) != std::future_status::ready) {
        fail("reading its memory blocks");
      }
      all.push_back({pids[i], files[i].get()});
    } catch (const std::exception& error) {
      all.push_back({pids[i], observe_states(pids[i], error.what())});
    }
  }
}

bool shares_our_files(int pid) {
  std::error_code error;
  return std::filesystem::equivalent(fmt::format("/proc/{}/ns/mnt", pid), "/proc/self/ns/mnt",
                                     error);
}

// A deleted file can be reached through the mapping, by those with the privilege.
std::string deleted_file(int pid, const Process& process, const Module& module) {
  if (module.path == process.program) return fmt::format("/proc/{}/exe", pid);
  const std::vector<Mapping> mappings = parse_mappings(proc_file(pid, "maps"));
  const Mapping* first = mapping_at(mappings, module.start);
  if (first == nullptr) return {};
  return fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, first->begin, first->end);
}

}  // namespace

std::vector<Observed> observe(const std::vector<int>& pids, const Sampling& sampling,
                              const std::string& run_folder) {
  std::vector<Observed> all;
  for (size_t done = 0; done < pids.size(); done += kMostAtOnce) {
    observe_batch(std::span(pids).subspan(done, std::min(kMostAtOnce, pids.size() - done)),
                  sampling, run_folder, all);
  }
  return all;
}

std::string file_name_for(const Observed& observed) {
  return std::string(record::kSnapshotPrefix) +
         record::process_file_name(host_name(), observed.pid);
}

void save(const Observed& observed, const std::string& folder) {
  write_atomically(join_path(folder, file_name_for(observed)), observed.file, 0600);
}

Process to_process(const Observed& observed, Warnings& warnings) {
  const int pid = observed.pid;
  Process process =
      parse_process_file(fmt::format("process {}", pid), Blob::of(observed.file), warnings)[0];
  process.source.clear();
  const std::string root = shares_our_files(pid) ? "" : fmt::format("/proc/{}/root", pid);
  for (Module& module : process.modules) {
    module.root = root;
    if (module.deleted) {
      module.open_path = deleted_file(pid, process, module);
    } else if (!root.empty()) {
      module.open_path = root + module.path;
    }
  }
  return process;
}

}  // namespace sonde::stacks
