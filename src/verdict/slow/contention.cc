// Cores and devices that cannot give the job what it asks of them.
#include <algorithm>
#include <cmath>

#include "verdict/slow/rules.h"

namespace sonde::verdict::slow {
namespace {

// Workers of one host that may use the same cores.
struct Sharers {
  std::vector<const Worker*> workers;
  double cores = 0;
  double threads = 0;
  double cpu = 0;     // In cores, as is
  double queued = 0;  // the threads' wait for one.
  bool has_openmp = false;

  void add(const Worker& worker) {
    workers.push_back(&worker);
    cores = worker.process->last().cores;
    threads += std::max(rate_of(worker, Counter::team_ns) / 1e9, 1.0);
    cpu += rate_of(worker, Counter::team_cpu_ns) / 1e9;
    queued += rate_of(worker, Counter::team_queued_ns) / 1e9;
    has_openmp |= worker.process->last().has_openmp != 0;
  }

  double queued_share() const { return queued > 0 ? queued / (queued + cpu) : 0; }
};

Slow slow_of(const Performance& run, const std::vector<const Worker*>& workers, double lost_share,
             Message sentence) {
  sentence.arguments.emplace_back("subject", job::nested(subject_of(workers, run)));
  sentence.arguments.emplace_back("percent", percent(lost_share));
  const Message advice{sentence.key + ".advice"};
  return {
      ranks_of(workers), Reason::cpu_contention, {}, lost_share, {}, {std::move(sentence)}, advice};
}

// Where the main threads stand in OpenMP's barriers.
job::Site parallel_region(const Performance& run) {
  if (!run.load_profile) return {};
  const auto places = time_by_place(run.load_profile(0, INT64_MAX));
  const auto spinning = [](const auto& entry) {
    return entry.second[static_cast<size_t>(profile::Activity::spinning)];
  };
  const auto top = std::ranges::max_element(places, {}, spinning);
  return top != places.end() && spinning(*top) > 0
             ? job::Site{top->first.function, top->first.file, top->first.line}
             : job::Site();
}

// More ranks than a node has cores are the user's choice, unless binding crowds them further.
Result find_crowding(const Performance& run) {
  std::map<std::pair<std::string, uint32_t>, Sharers> groups;
  std::map<std::string, double> threads_on;
  for (const Worker& worker : run.workers) {
    if (worker.process != nullptr)
      groups[{worker.host, worker.process->last().core_set}].add(worker);
  }
  for (const auto& [key, group] : groups) threads_on[key.first] += group.threads;
  std::array<std::vector<const Worker*>, 2> crowded;
  std::array<const Sharers*, 2> examples = {};
  for (const auto& [key, group] : groups) {
    const double load = group.threads / std::max(group.cores, 1.0);
    const double fair_load = std::max(
        threads_on[key.first] / static_cast<double>(std::max<int64_t>(cores_of(run, key.first), 1)),
        1.0);
    const bool has_teams =
        group.has_openmp && group.threads >= 1.6 * static_cast<double>(group.workers.size());
    const bool is_bound = load >= 1.6 * fair_load && (group.workers[0]->rank >= 0 || has_teams);
    if (group.queued_share() < 0.3 || !(is_bound || (has_teams && load >= 1.6))) continue;
    std::ranges::copy(group.workers, std::back_inserter(crowded[is_bound ? 0 : 1]));
    examples[is_bound ? 0 : 1] = &group;
  }
  const size_t kind = crowded[0].empty() ? 1 : 0;
  if (crowded[kind].empty()) return std::nullopt;
  const Sharers& example = *examples[kind];
  const int64_t available = cores_of(run, example.workers[0]->host);
  const double lost_share =
      kind == 0 ? 1 - example.cores / std::min(example.threads, static_cast<double>(available)) : 1;
  Slow slow = slow_of(run, crowded[kind], std::min(example.queued_share(), lost_share),
                      {kind == 0 ? "slow.binding" : "slow.threads",
                       {{"threads", std::llround(example.threads)},
                        {"cores", std::llround(example.cores)},
                        {"available", available}}});
  if (kind == 1) slow.site = parallel_region(run);
  slow.sentences[0].arguments.emplace_back("site", job::nested(job::site_message(slow.site)));
  return slow;
}

// The cgroup's count may be of other jobs too, so the workers must have been kept from running.
Result find_throttling(const Performance& run) {
  std::vector<const Worker*> throttled;
  double share = 0;
  for (const Worker& worker : run.workers) {
    const auto node = run.nodes.find(worker.host);
    const double own = std::min(
        node != run.nodes.end() ? node->second->rate(&record::NodeSample::throttled_ns) / 1e9 : 0,
        rate_of(worker, Counter::queued_ns) / 1e9);
    if (own < 0.2) continue;
    throttled.push_back(&worker);
    share = std::max(share, std::min(own, 1.0));  // Both counts are summed over threads.
  }
  return throttled.empty() ? Result() : slow_of(run, throttled, share, {"slow.throttled"});
}

}  // namespace

Result find_contention(const Performance& run) {
  const Result throttling = find_throttling(run);
  return throttling ? throttling : find_crowding(run);
}

// Nothing says which rank uses which device, so it is the straggler on that host, if there is one.
Result find_throttled_device(const Performance& run) {
  if (run.throttled_devices.empty()) return std::nullopt;
  const job::Finding& device = run.throttled_devices[0];
  std::vector<const Worker*> there;
  const Result straggler = find_straggler(run);
  for (const Worker& worker : run.workers) {
    if (worker.host == device.subject.host &&
        (!straggler || straggler->ranks.contains(worker.rank)))
      there.push_back(&worker);
  }
  if (there.empty()) return std::nullopt;
  const double lost_share = 1 - static_cast<double>(*device.argument<int64_t>("frequency")) /
                                    static_cast<double>(*device.argument<int64_t>("usual"));
  return Slow{
      ranks_of(there),       Reason::device, {}, lost_share, {}, {job::sentence_message(device)},
      {"slow.device.advice"}};
}

}  // namespace sonde::verdict::slow
