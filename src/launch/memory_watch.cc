#include "launch/memory_watch.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/system.h"
#include "base/terminal.h"
#include "base/text.h"
#include "launch/link/link.h"
#include "launch/reserve.h"
#include "record/writer.h"
#include "stacks/read/live/observe.h"
#include "stacks/read/live/process_table.h"

namespace sonde::launch {
namespace {

// A snapshot takes memory in the job's own cgroup, and must not be what fills it.
constexpr int64_t kLeastRoom = 8 << 20;

int64_t resident_bytes(int pid) {
  const std::string sizes = stacks::proc_file(pid, "statm");
  std::string_view rest = sizes;
  take_word(rest);
  return parse_integer(take_word(rest)).value_or(0) * sysconf(_SC_PAGESIZE);
}

}  // namespace

bool MemoryWatch::look(const std::function<std::vector<int>()>& processes) {
  constexpr double kUsualRate = 2e9;  // At which one thread fills new pages.
  const Clock::time_point now = Clock::now();
  if (now < next_) return false;
  const record::MemoryAlarm use = gauge_.read();
  const double rate = static_cast<double>(use.used_bytes - std::exchange(used_, use.used_bytes)) /
                      std::max(Seconds(now - std::exchange(looked_, now)).count(), 1e-3);
  const int64_t room = use.limit_bytes - use.used_bytes;
  if (rate > 1e6) grew_ = now;
  if (room > use.limit_bytes / 2) room_at_snapshot_ = INT64_MAX;
  const double soonest = now - grew_ < Seconds(5) ? 0.02 : 0.2;
  next_ = now + std::chrono::duration_cast<Clock::duration>(Seconds(std::clamp(
                    static_cast<double>(room) / std::max(rate, kUsualRate) / 2, soonest, 1.0)));
  if (!is_alarming(use, rate)) return false;
  take_snapshot(processes(), use);
  room_at_snapshot_ = room;
  snapshot_at_ = Clock::now();
  return true;
}

// A job may stay near its limit for days, or come near it at every step.
bool MemoryWatch::is_alarming(const record::MemoryAlarm& use, double rate) const {
  constexpr std::chrono::seconds kPause(30);
  const int64_t room = use.limit_bytes - use.used_bytes;
  const bool is_near = room < use.limit_bytes / 10 ||
                       (room < use.limit_bytes / 2 && static_cast<double>(room) < rate / 4);
  const bool is_news = room_at_snapshot_ == INT64_MAX
                           ? files_.empty() || looked_ - snapshot_at_ > kPause
                           : room < room_at_snapshot_ / 2;
  return rate > 0 && is_near && is_news && room > kLeastRoom;
}

void MemoryWatch::take_snapshot(const std::vector<int>& pids, const record::MemoryAlarm& use) {
  constexpr size_t kMostLookedAt = 2;
  std::multimap<int64_t, int, std::greater<>> by_size;
  for (const int pid : pids) by_size.emplace(resident_bytes(pid), pid);
  std::vector<int> largest;
  for (const auto& [bytes, pid] : by_size) {
    if (largest.size() < kMostLookedAt && bytes > use.limit_bytes / 64 &&
        2 * bytes > by_size.begin()->first)
      largest.push_back(pid);
  }
  record::Writer mark;
  mark.add(use);
  try {
    std::vector<std::string> files;
    for (const stacks::Observed& observed : stacks::observe(largest, {.count = 1}, folder_)) {
      if (!observed.file.empty())
        write_evidence(folder_,
                       files.emplace_back(record::process_file_name(host_name(), observed.pid)),
                       observed.file + mark.content().substr(sizeof(record::FileHeader)));
    }
    if (files.empty()) return;
    for (const std::string& name : std::exchange(files_, files))
      unlink(join_path(folder_, name).c_str());
  } catch (const std::exception& error) {
    print_warning(error.what());
  }
}

std::chrono::duration<double> MemoryWatch::time_to_next() const {
  return std::max<Clock::duration>(next_ - Clock::now(), {});
}

record::Watch::MemoryLimit MemoryWatch::limit_hit() const {
  const bool has_stayed_below = first_hits_ && gauge_.limit_hits() == first_hits_;
  return gauge_.has_cgroup_limit() && !has_stayed_below ? record::Watch::cgroup
                                                        : record::Watch::host;
}

}  // namespace sonde::launch
