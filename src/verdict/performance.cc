#include "verdict/performance.h"

#include <algorithm>

#include "comm/analyze/timing.h"
#include "profile/read/load.h"
#include "verdict/slow/traces.h"

namespace sonde::verdict {
namespace {

using Sample = record::ProcessSample;

int64_t cpu_total(const system::Process& process) {
  return process.last().counters[Sample::team_cpu_ns];
}

// Only as far as the process was looked at.
void add_cpu_times(Worker& worker) {
  if (worker.process == nullptr) return worker.points.clear();
  const system::Process& process = *worker.process;
  std::erase_if(worker.points, [&](const job::TimePoint& point) {
    return point.time_ns < process.times_ns.front() || point.time_ns > process.times_ns.back();
  });
  const auto total = [&](Sample::Counter counter, int64_t time_ns) {
    return static_cast<int64_t>(std::clamp(process.total_at(counter, time_ns), 0.0, 1e18));
  };
  for (job::TimePoint& point : worker.points) {
    point.cpu_ns = total(Sample::cpu_ns, point.time_ns);
    point.queued_ns = total(Sample::queued_ns, point.time_ns);
  }
}

// The `sonde run` that has seen most of them has seen the rank that prints.
job::Steps printed_steps(const system::History& history) {
  const auto node = std::ranges::max_element(
      history.nodes, {}, [](const system::Node& own) { return own.samples.back().progress; });
  if (node == history.nodes.end() || node->samples.back().progress <= 0) return {};
  job::Steps steps{job::Steps::progress};
  for (const record::NodeSample& sample : node->samples)
    steps.points.push_back({sample.time_ns, std::max<int64_t>(sample.progress, 0)});
  return steps;
}

// Null if the two can be compared.
const char* flaw_of(const Run& baseline, const Performance& good, const Performance& own) {
  if (judge(baseline.roster(), baseline.findings()).outcome != Outcome::ok)
    return "which did not end well";
  if (good.workers.empty()) return "which is too short, or has no samples";
  return good.has_waits != own.has_waits ? "since only one of the two has communicated" : nullptr;
}

}  // namespace

std::vector<Worker> workers_of(const Run& run) {
  const std::vector<system::Process>& processes = run.system().processes;
  if (run.roster().ranks.empty()) {
    const auto busiest = std::ranges::max_element(processes, {}, cpu_total);
    return busiest == processes.end() ? std::vector<Worker>()
                                      : std::vector{Worker{-1, busiest->host, {}, &*busiest}};
  }
  std::map<std::pair<std::string_view, int32_t>, const system::Process*> by_pid;
  for (const system::Process& process : processes)
    by_pid[{process.host, process.last().pid}] = &process;
  std::map<int64_t, Worker> workers;
  for (const system::Process& process : processes) {
    const system::Process* ancestor = &process;
    const job::Identity* identity = nullptr;
    for (int depth = 0; ancestor != nullptr && identity == nullptr && depth < 16; ++depth) {
      identity = run.roster().find(ancestor->host, ancestor->last().pid);
      const auto parent = by_pid.find({ancestor->host, ancestor->last().parent});
      ancestor = parent != by_pid.end() ? parent->second : nullptr;
    }
    if (identity == nullptr || !identity->rank || identity->attempt != run.roster().last_attempt())
      continue;
    Worker& worker =
        workers.try_emplace(*identity->rank, Worker{*identity->rank, process.host}).first->second;
    worker.helpers.push_back(&process);
  }
  // A rank's first process may be a script, so its own is the one that communicates, or else works
  // most.
  std::set<std::pair<std::string, int32_t>> recorded;
  for (const auto* kind : {&run.records().mpi, &run.records().queues}) {
    for (const comm::Record& record : *kind) recorded.emplace(record.host(), record.header().pid);
  }
  std::vector<Worker> all;
  for (auto& [rank, worker] : workers) {
    worker.process = std::ranges::max(worker.helpers, {}, [&](const system::Process* own) {
      return std::pair(recorded.contains({own->host, own->last().pid}), cpu_total(*own));
    });
    std::erase(worker.helpers, worker.process);
    all.push_back(std::move(worker));
  }
  return all;
}

Performance performance_of(const Run& run, Warnings& warnings) {
  comm::SiteResolver sites(run.paths(), warnings);
  job::Timing timing = comm::timing_of(run.records(), run.own_flights(), run.roster(), sites);
  Performance found{workers_of(run), !timing.ranks.empty(), timing.has_only_waits,
                    std::move(timing.steps), std::move(timing.traffic)};
  for (Worker& worker : found.workers) {
    if (found.has_waits) worker.points = std::move(timing.ranks[std::max<int64_t>(worker.rank, 0)]);
    for (size_t i = 0; !found.has_waits && i < worker.process->times_ns.size(); ++i)
      worker.points.push_back({worker.process->times_ns[i]});
    if (!found.has_waits || timing.has_only_waits) add_cpu_times(worker);
    timing.ranks.erase(std::max<int64_t>(worker.rank, 0));
  }
  // Ranks on other nodes than the `sonde run` have only their own records.
  for (auto& [rank, points] : timing.ranks) {
    if (!timing.has_only_waits)
      found.workers.push_back({rank,
                               run.roster().hosts.contains(rank) ? run.roster().hosts.at(rank) : "",
                               std::move(points)});
  }
  std::erase_if(found.workers, [](const Worker& worker) { return worker.points.size() < 2; });
  std::ranges::sort(found.workers, {}, &Worker::rank);
  if (job::Steps printed = printed_steps(run.system()); printed.source > found.steps.source)
    found.steps = std::move(printed);
  for (const system::Node& node : run.system().nodes) found.nodes.emplace(node.host, &node);
  std::ranges::copy_if(run.findings(), std::back_inserter(found.throttled_devices),
                       [](const Finding& f) { return f.kind == Kind::device_throttled; });
  if (!run.profiles().empty()) {
    found.load_profile = [&run, &warnings](int64_t begin_ns, int64_t end_ns) {
      return profile::load_profile(run.profiles(),
                                   {.paths = run.paths(), .filter = {begin_ns, end_ns}}, warnings);
    };
  }
  return found;
}

Verdict judge(const Run& run, Warnings& warnings, const Run* baseline) {
  Verdict verdict = judge(run.roster(), run.findings());
  if (verdict.outcome != Outcome::ok && verdict.outcome != Outcome::killed) return verdict;
  try {
    const Performance own = performance_of(run, warnings);
    Performance good = baseline != nullptr ? performance_of(*baseline, warnings) : Performance();
    if (const char* flaw = baseline != nullptr ? flaw_of(*baseline, good, own) : nullptr) {
      warnings.add(fmt::format("the speed is not compared with the baseline, {}", flaw));
      good = {};
    }
    verdict.slow = find_slowness(own, good.workers.empty() ? nullptr : &good);
    if (!verdict.slow && baseline == nullptr && !run.traces().empty())
      verdict.slow = slowness_in_traces(run.traces(), warnings);
    if (verdict.slow && (verdict.headline.key == "headline.succeeded" ||
                         verdict.headline.key == "headline.no-failure"))
      verdict.headline = {};
    if (!verdict.slow && !good.workers.empty() && !own.workers.empty())
      verdict.remarks.push_back({"slow.as-baseline"});
  } catch (const Error& error) {
    warnings.add(error.what());
  }
  return verdict;
}

}  // namespace sonde::verdict
