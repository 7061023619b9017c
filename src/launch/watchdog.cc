#include "launch/watchdog.h"

#include <csignal>

#include "base/system.h"
#include "base/text.h"
#include "comm/analyze/deadlock.h"
#include "comm/read/records.h"
#include "record/layout.h"
#include "record/writer.h"
#include "stacks/read/inputs.h"
#include "stacks/read/live/process_table.h"
#include "system/probe.h"

namespace sonde::launch {
namespace {

// Less is a library's heartbeat, or a loop that polls a file.
constexpr double kSteadyBytesPerSecond = 64 << 10;
constexpr double kShortestGraceS = 120;

std::vector<std::string> files_ending(const std::string& folder, std::string_view prefix,
                                      std::string_view suffix) {
  std::vector<std::string> paths;
  Warnings ignored;
  for (const std::string& name : list_files(folder, ignored)) {
    if (name.starts_with(prefix) && name.ends_with(suffix))
      paths.push_back(join_path(folder, name));
  }
  return paths;
}

int64_t number_after(std::string_view text, std::string_view label) {
  return system::number_after(text, label).value_or(0);
}

std::chrono::steady_clock::duration ticks_of(double seconds) {
  return std::chrono::duration_cast<std::chrono::steady_clock::duration>(
      std::chrono::duration<double>(seconds));
}

bool tells_progress(std::string_view path) {
  return path.ends_with(record::kCommSuffix) || path.ends_with(record::kTraceSuffix);
}

size_t state_in(std::string_view path, std::string_view content) {
  return path.ends_with(record::kCommSuffix)
             ? Cursor(as_bytes(content), offsetof(record::comm::Header, completed)).u64()
             : std::hash<std::string_view>()(content.substr(0, 256));
}

}  // namespace

Watchdog::Watchdog(std::string folder, double limit_s)
    : folder_(std::move(folder)),
      grace_end_(last_ + ticks_of(std::max(kShortestGraceS, 2 * limit_s))),
      idle_grace_end_(last_ + ticks_of(2 * limit_s)),
      listing_period_(ticks_of(limit_s / 4)),
      listed_(last_) {}

bool Watchdog::has_advanced(const std::vector<int>& pids, bool has_printed) {
  const Clock::time_point now = Clock::now();
  const double seconds = std::chrono::duration<double>(now - std::exchange(last_, now)).count();
  const Usage usage = usage_since_last(pids);
  bool has_recorded = has_mapped_advanced();
  if (!has_recorded) {
    map_records(pids);
    has_recorded = has_mapped_advanced() || has_folder_advanced(now);
  }
  const bool is_starting = !has_communicated_ && now < grace_end_ &&
                           static_cast<double>(usage.cpu_ns) > 0.05e9 * seconds;
  const bool may_be_starting = !has_communicated_ && !has_printed && now < idle_grace_end_;
  if (has_recorded || static_cast<double>(usage.io_bytes) > kSteadyBytesPerSecond * seconds)
    return true;
  return (is_starting || may_be_starting) &&
         !(is_in_fault_handler(pids) && has_recorded_crash(folder_));
}

// Once mapped, a record is read with no operation on the folder.
void Watchdog::map_records(const std::vector<int>& pids) {
  std::map<std::string, Blob> current;
  for (const int pid : pids) {
    const std::string maps = stacks::proc_file(pid, "maps");
    for (const std::string_view line : split_lines(maps)) {
      if (!tells_progress(line) || line.find('/') == line.npos) continue;
      const std::string path(line.substr(line.find('/')));
      try {
        if (!current.contains(path))
          current[path] = mapped_.contains(path) ? mapped_[path] : map_file(path);
      } catch (const Error&) {
        continue;
      }
      has_communicated_ |= path.ends_with(record::kCommSuffix);
    }
  }
  mapped_ = std::move(current);
}

bool Watchdog::has_mapped_advanced() {
  size_t state = 0;
  for (const auto& [path, content] : mapped_) state += state_in(path, as_text(content.bytes));
  return std::exchange(mapped_state_, state) != state;
}

// Around a launcher, the ranks may all be on other nodes.
bool Watchdog::has_folder_advanced(Clock::time_point now) {
  if (record::own_rank().number >= 0 || now - listed_ < listing_period_) return false;
  listed_ = now;
  size_t state = 0;
  for (const std::string& path : files_ending(folder_, "", "")) {
    if (!tells_progress(path) || mapped_.contains(real_path(path))) continue;
    state += state_in(path, read_head(path, std::max<size_t>(sizeof(record::comm::Header), 256)));
    has_communicated_ |= path.ends_with(record::kCommSuffix);
  }
  return std::exchange(folder_state_, state) != state;
}

// Files on a network, and mapped ones, show in only one of the two pairs of counters. The I/O is
// that of the busiest process, or many ranks' heartbeats would add up to progress.
Watchdog::Usage Watchdog::usage_since_last(const std::vector<int>& pids) {
  std::map<int, Usage> usages;
  Usage sum;
  for (const int pid : pids) {
    const std::string io = stacks::proc_file(pid, "io");
    Usage& own = usages[pid];
    own.io_bytes = number_after(io, "rchar: ") + number_after(io, "wchar: ") +
                   number_after(io, "read_bytes: ");
    own.cpu_ns = number_after(stacks::proc_file(pid, "schedstat"), "");
    sum.io_bytes = std::max(sum.io_bytes, own.io_bytes - usages_[pid].io_bytes);
    sum.cpu_ns += std::max<int64_t>(own.cpu_ns - usages_[pid].cpu_ns, 0);
  }
  usages_ = std::move(usages);
  return sum;
}

bool is_deadlocked(const std::string& folder) {
  const std::vector<std::string> paths = files_ending(folder, "", record::kCommSuffix);
  std::vector<std::string> errors;
  Warnings ignored;
  const std::vector<comm::Record> records =
      comm::read_records({paths.begin(), paths.end()}, errors, ignored).mpi;
  // Without a `sonde run` on its host, a record is seen only as it was a while ago.
  const auto is_remote = [](const comm::Record& record) { return record.host() != host_name(); };
  if (record::own_rank().number < 0 && std::ranges::any_of(records, is_remote)) return false;
  return is_proven_deadlock(comm::PendingCalls(last_job(records, {}, ignored)));
}

bool is_in_fault_handler(const std::vector<int>& pids) {
  return std::ranges::any_of(pids, [](int pid) {
    return std::ranges::any_of(stacks::read_tasks(pid), [](const stacks::Task& task) {
      const auto is_blocked = [&](int signal) {
        return (task.blocked_signals >> (signal - 1) & 1) != 0;
      };
      return std::ranges::any_of(
          std::array{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS}, is_blocked);
    });
  });
}

bool has_recorded_crash(const std::string& folder) {
  Warnings ignored;
  const stacks::Inputs inputs = stacks::read_run_folder(folder, ignored);
  return std::ranges::any_of(inputs.processes, [](const stacks::Process& process) {
    return process.has_crashed() && process.pid && process.host == host_name() &&
           !stacks::proc_file(static_cast<int>(*process.pid), "cmdline").empty();
  });
}

}  // namespace sonde::launch
