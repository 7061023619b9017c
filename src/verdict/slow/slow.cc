#include "verdict/slow/slow.h"

#include <algorithm>
#include <cmath>

#include "verdict/slow/rules.h"

namespace sonde::verdict {
namespace slow {
namespace {

// Between points, each total is taken to grow evenly.
Split totals_at(const Worker& worker, double fraction) {
  const int64_t time_ns = time_at(worker, fraction);
  const auto after = std::ranges::upper_bound(worker.points.begin() + 1, worker.points.end() - 1,
                                              time_ns, {}, &job::TimePoint::time_ns);
  const job::TimePoint& before = *(after - 1);
  const double part = static_cast<double>(time_ns - before.time_ns) /
                      static_cast<double>(after->time_ns - before.time_ns);
  const auto at = [&](int64_t job::TimePoint::* total) {
    return static_cast<double>(before.*total) +
           part * static_cast<double>((*after).*total - before.*total);
  };
  return {at(&job::TimePoint::waiting_ns), at(&job::TimePoint::cpu_ns),
          at(&job::TimePoint::queued_ns)};
}

}  // namespace

double seconds_of(const Worker& worker) {
  return static_cast<double>(worker.points.back().time_ns - worker.points.front().time_ns) / 1e9;
}

int64_t time_at(const Worker& worker, double fraction) {
  return worker.points.front().time_ns + std::llround(fraction * seconds_of(worker) * 1e9);
}

double fraction_at(const Worker& worker, int64_t time_ns) {
  return std::clamp(
      static_cast<double>(time_ns - worker.points.front().time_ns) / 1e9 / seconds_of(worker), 0.0,
      1.0);
}

Split split_of(const Worker& worker, Part part) {
  if (part.size() <= 0) return {};
  Split split = (totals_at(worker, part.end) - totals_at(worker, part.begin)) *
                (1e-9 / (part.size() * seconds_of(worker)));
  split.blocked = std::max(1 - split.waiting - split.cpu - split.queued, 0.0);
  return split;
}

double rate_of(const Worker& worker, Counter::Counter counter, Part part) {
  return worker.process != nullptr
             ? worker.process->rate(counter, time_at(worker, part.begin), time_at(worker, part.end))
             : 0;
}

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

int64_t cores_of(const Performance& run, const std::string& host) {
  const auto node = run.nodes.find(host);
  return node != run.nodes.end() ? node->second->samples.back().cores : 0;
}

int64_t percent(double share) { return std::llround(std::clamp(100 * share, 0.0, 1e9)); }

std::vector<const Worker*> all_workers(const Performance& run) {
  std::vector<const Worker*> all;
  for (const Worker& worker : run.workers) all.push_back(&worker);
  return all;
}

RankSet ranks_of(const std::vector<const Worker*>& workers) {
  std::vector<int64_t> ranks;
  for (const Worker* worker : workers) {
    if (worker->rank >= 0) ranks.push_back(worker->rank);
  }
  return RankSet(std::move(ranks));
}

Message subject_of(const std::vector<const Worker*>& workers, const Performance& run) {
  const bool has_one_host = std::ranges::all_of(
      workers, [&](const Worker* own) { return own->host == workers[0]->host; });
  return job::subject_message(
      {ranks_of(workers),
       has_one_host && workers.size() < run.workers.size() ? workers[0]->host : ""});
}

}  // namespace slow

std::string_view name_of(Reason reason) {
  constexpr std::string_view kNames[] = {"work", "blocked", "cpu-contention", "io",
                                         "gc",   "memory",  "communication",  "device"};
  return kNames[static_cast<size_t>(reason)];
}

// A shortage of cores makes some ranks seem slower than others, so it is looked for first.
std::optional<Slow> find_slowness(const Performance& run, const Performance* baseline) {
  constexpr double kLeastLossS = 0.08;
  if (run.workers.empty()) return std::nullopt;
  if (baseline != nullptr) return slow::find_regression(run, *baseline);
  for (const auto rule :
       {slow::find_contention, slow::find_throttled_device, slow::find_bursts, slow::find_straggler,
        slow::find_change, slow::find_costly_communication, slow::find_common_burden}) {
    std::optional<Slow> found = rule(run);
    if (found && found->lost_share * slow::seconds_of(run.workers[0]) >= kLeastLossS) return found;
  }
  return std::nullopt;
}

}  // namespace sonde::verdict
