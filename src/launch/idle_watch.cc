#include "launch/idle_watch.h"

#include <fmt/core.h>

#include "base/system.h"
#include "base/text.h"
#include "stacks/read/live/process_table.h"

namespace sonde::launch {
namespace {

constexpr int64_t kShortestStretchNs = 900'000'000;
constexpr int64_t kIntervalNs = 500'000'000;
constexpr int64_t kKeptAfterExitNs = 120'000'000'000;
constexpr size_t kMostWatched = 4096;

}  // namespace

void IdleWatch::sample(int root) {
  const int64_t now = wall_clock_ns();
  // The clock may have been set back.
  if (now < next_ns_ && next_ns_ - now < 100 * kIntervalNs) return;
  std::vector<int> pids = {root};
  for (size_t i = 0; i < pids.size() && i < kMostWatched; ++i) {
    read(pids[i], now);
    const std::string children =
        stacks::proc_file(pids[i], fmt::format("task/{}/children", pids[i]));
    for (std::string_view rest = trim(children); !rest.empty();)
      pids.push_back(static_cast<int>(parse_integer(take_word(rest)).value_or(0)));
  }
  std::erase_if(readings_, [&](const auto& entry) {
    return now - entry.second.time_ns > (entry.second.latest.pid == 0 ? 0 : kKeptAfterExitNs);
  });
  // However many processes there are, this takes no more than a thousandth of a core.
  next_ns_ = now + std::clamp(1000 * (wall_clock_ns() - now), kIntervalNs,
                              4 * kIntervalNs * std::ssize(pids) / 16 + kIntervalNs);
}

// A thread that wakes only to check a timeout is still idle.
void IdleWatch::read(int pid, int64_t now) {
  const std::string statistics = stacks::proc_file(pid, "schedstat");
  std::string_view text = statistics;
  const std::optional<int64_t> cpu_ns = take_integer(text);
  if (!cpu_ns) return;
  const auto [entry, is_new] = readings_.try_emplace(pid);
  Reading& last = entry->second;
  if (is_new || 500 * (*cpu_ns - last.cpu_ns) > now - last.time_ns) last.idle_since_ns = now;
  if (now - last.idle_since_ns >= kShortestStretchNs) last.latest = {pid, last.idle_since_ns, now};
  last.time_ns = now;
  last.cpu_ns = *cpu_ns;
}

std::vector<record::Idle> IdleWatch::stretches() const {
  std::vector<record::Idle> all;
  for (const auto& [pid, reading] : readings_) {
    if (reading.latest.pid != 0) all.push_back(reading.latest);
  }
  return all;
}

}  // namespace sonde::launch
