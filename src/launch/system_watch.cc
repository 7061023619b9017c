#include "launch/system_watch.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/system.h"
#include "base/text.h"
#include "record/writer.h"
#include "stacks/read/live/process_table.h"

namespace sonde::launch {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostWatched = 4096;

std::vector<int> family_of(int root) {
  std::vector<int> pids = {root};
  for (size_t i = 0; i < pids.size() && pids.size() < kMostWatched; ++i) {
    const std::string children =
        stacks::proc_file(pids[i], fmt::format("task/{}/children", pids[i]));
    for (std::string_view rest = trim(children); !rest.empty();)
      pids.push_back(static_cast<int>(parse_integer(take_word(rest)).value_or(0)));
  }
  return pids;
}

std::chrono::nanoseconds own_cpu_time() {
  timespec time = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::string system_path(const std::string& folder) {
  std::string name = record::process_file_name(host_name(), getpid());
  return join_path(folder, name.erase(name.rfind('.')).append(record::kSystemSuffix));
}

}  // namespace

SystemWatch::SystemWatch(const std::string& folder) : journal_(system_path(folder)) {}

// A short job is looked at more often. However many processes a long one has, this takes no more
// than a few thousandths of a core.
void SystemWatch::look(int root, int64_t progress, int32_t neighbours) {
  constexpr int64_t kKeptAfterExitNs = 120'000'000'000;
  const Clock::time_point now = Clock::now();
  if (now < next_) return;
  const auto cpu_before = own_cpu_time();
  if (now - probed_ >= 900ms * std::clamp(neighbours / 8, 1, 30)) {
    node_ = system::probe_node();
    probed_ = now;
  }
  system::Look look{node_};
  look.node.time_ns = wall_clock_ns();
  look.node.progress = progress;
  for (const int pid : family_of(root)) {
    Watched& watched = watched_.try_emplace(pid, system::ProcessProbe(pid)).first->second;
    const record::ProcessSample* sample = watched.probe.read(look.node.time_ns);
    if (sample == nullptr) continue;
    look.processes.push_back(*sample);
    follow_idleness(watched, *sample, look.node.time_ns);
  }
  std::erase_if(watched_, [&](const auto& entry) {
    return look.node.time_ns - entry.second.seen_ns >
           (entry.second.idle.pid == 0 ? 0 : kKeptAfterExitNs);
  });
  journal_.add(std::move(look));
  // A large job spares its file server.
  const auto for_size = std::min<Clock::duration>(record::own_placement().job_size * 10ms, 60s);
  if (now - flushed_ >= std::max<Clock::duration>(3s * neighbours, for_size)) flush();
  const Clock::duration age = now - start_;
  const Clock::duration affordable = (own_cpu_time() - cpu_before) * (age < 10s ? 200 : 400);
  next_ = now + std::max(std::clamp<Clock::duration>(age / 32, 40ms, 1s),
                         std::min<Clock::duration>(affordable, 30s));
}

std::chrono::duration<double> SystemWatch::time_to_next() const {
  return std::max<Clock::duration>(next_ - Clock::now(), 0s);
}

void SystemWatch::flush() {
  flushed_ = Clock::now();
  if (node_.cores != 0) journal_.flush();
}

// A thread that wakes only to check a timeout is still idle.
void SystemWatch::follow_idleness(Watched& watched, const record::ProcessSample& sample,
                                  int64_t now_ns) {
  constexpr int64_t kShortestJudgedNs = 400'000'000;
  constexpr int64_t kShortestStretchNs = 900'000'000;
  const int64_t cpu_ns = sample.counters[record::ProcessSample::cpu_ns];
  const bool is_new = std::exchange(watched.seen_ns, now_ns) == 0;
  const int64_t elapsed_ns = now_ns - watched.judged_ns;
  const bool is_busy =
      is_new || 500 * (cpu_ns - watched.judged_cpu_ns) > std::max(elapsed_ns, kShortestJudgedNs);
  if (is_busy) watched.busy_ns = now_ns;
  if (now_ns - watched.busy_ns >= kShortestStretchNs)
    watched.idle = {sample.pid, watched.busy_ns, now_ns};
  if (!is_busy && elapsed_ns < kShortestJudgedNs) return;
  watched.judged_ns = now_ns;
  watched.judged_cpu_ns = cpu_ns;
}

std::vector<record::Idle> SystemWatch::idle_stretches() const {
  std::vector<record::Idle> all;
  for (const auto& [pid, watched] : watched_) {
    if (watched.idle.pid != 0) all.push_back(watched.idle);
  }
  return all;
}

}  // namespace sonde::launch
