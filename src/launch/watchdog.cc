#include "launch/watchdog.h"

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

}  // namespace

Watchdog::Watchdog(std::string folder, double limit_s)
    : folder_(std::move(folder)),
      grace_end_(last_ + ticks_of(std::max(kShortestGraceS, 2 * limit_s))),
      idle_grace_end_(last_ + ticks_of(2 * limit_s)) {}

bool Watchdog::has_advanced(const std::vector<int>& pids, bool has_printed) {
  const Clock::time_point now = Clock::now();
  const double seconds = std::chrono::duration<double>(now - std::exchange(last_, now)).count();
  const Usage usage = usage_since_last(pids);
  const bool is_starting = !has_communicated_ && now < grace_end_ &&
                           static_cast<double>(usage.cpu_ns) > 0.05e9 * seconds;
  const bool may_be_starting = !has_communicated_ && !has_printed && now < idle_grace_end_;
  return has_records_advanced() || is_starting || may_be_starting ||
         static_cast<double>(usage.io_bytes) > kSteadyBytesPerSecond * seconds;
}

bool Watchdog::has_records_advanced() {
  size_t state = 0;
  const bool watches_all = record::own_rank().number < 0;
  for (const std::string& path :
       files_ending(folder_, watches_all ? "" : record::host_prefix(host_name()), "")) {
    if (path.ends_with(record::kCommSuffix)) {
      const std::string head = read_head(path, sizeof(record::comm::Header));
      state += Cursor(as_bytes(head), offsetof(record::comm::Header, completed)).u64();
      has_communicated_ = true;
    } else if (path.ends_with(record::kTraceSuffix)) {
      state += std::hash<std::string>()(read_head(path, 256));
    }
  }
  return std::exchange(records_state_, state) != state;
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

bool has_recorded_crash(const std::string& folder) {
  Warnings ignored;
  const stacks::Inputs inputs = stacks::read_run_folder(folder, ignored);
  return std::ranges::any_of(inputs.processes, [](const stacks::Process& process) {
    return process.has_crashed() && process.pid && process.host == host_name() &&
           !stacks::proc_file(static_cast<int>(*process.pid), "cmdline").empty();
  });
}

}  // namespace sonde::launch
