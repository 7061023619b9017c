// What slows all ranks alike.
#include <algorithm>

#include "verdict/slow/rules.h"

namespace sonde::verdict::slow {
namespace {

template <typename Measure>
double typical_of(const Performance& run, const Measure& measure) {
  std::vector<double> values;
  for (const Worker& worker : run.workers) values.push_back(measure(worker));
  return median(std::move(values));
}

// The share of the run that its work needs: that of the busiest rank, or of the busiest node.
double needed_share(const Performance& run) {
  double needed = 0;
  std::map<std::string, double> cpu_on;
  for (const Worker& worker : run.workers) {
    const Split split = split_of(worker);
    const double cpu = cpu_on[worker.host] += split.cpu;
    needed =
        std::max({needed, split.cpu + split.blocked,
                  cpu / static_cast<double>(std::max<int64_t>(cores_of(run, worker.host), 1))});
  }
  return needed;
}

Message kind_of_traffic(const Performance& run) {
  const auto ranks = static_cast<double>(run.workers.size());
  const double rate =
      static_cast<double>(run.traffic.messages) / ranks / seconds_of(run.workers[0]);
  const int64_t size = run.traffic.message_bytes / std::max<int64_t>(run.traffic.messages, 1);
  if (rate >= 5000 && size <= 256)
    return {"slow.tiny-messages",
            {{"rate", static_cast<int64_t>(std::min(rate, 1e15))}, {"bytes", size}}};
  double at_work = 0;
  for (const Worker& worker : run.workers) at_work += split_of(worker).own();
  const double volume = static_cast<double>(size) * rate;
  if (at_work >= 0.75 && at_work <= 1.3 && volume < 5e7) return {"slow.turns"};
  const bool is_oversubscribed =
      std::ranges::count(run.workers, run.workers[0].host, &Worker::host) >
      cores_of(run, run.workers[0].host);
  const bool is_disturbed = typical_of(run, [](const Worker& worker) {
                              return rate_of(worker, Counter::queued_ns);
                            }) > 0.15e9;
  return {is_oversubscribed || is_disturbed || 1 - needed_share(run) < 0.5 ? "" : "slow.transfer"};
}

// Touching memory for the first time is usual at the start, so only the second half counts.
double faulting_share(const Performance& run) {
  return typical_of(run, [](const Worker& worker) {
    constexpr Part kLate{0.5, 1};
    const double in_kernel =
        std::min(rate_of(worker, Counter::system_ns, kLate) / 1e9, split_of(worker, kLate).cpu);
    return rate_of(worker, Counter::minor_faults, kLate) >= 1e5 * in_kernel ? in_kernel : 0;
  });
}

Slow burden(const Performance& run, Reason reason, double lost_share, job::Site site = {}) {
  Slow slow{ranks_of(all_workers(run)), reason, std::move(site), std::min(lost_share, 1.0)};
  slow.sentences = {
      {"slow.burden",
       {{"percent", percent(slow.lost_share)}, {"why", job::nested(why_message(slow))}}}};
  slow.advice = {fmt::format("slow.{}.advice", name_of(reason))};
  return slow;
}

// The user's line with most time of that kind, and the kind's share of the main threads' time.
std::pair<job::Site, double> profiled(const Performance& run, profile::Activity activity) {
  if (!run.load_profile) return {};
  const profile::Profile loaded =
      run.load_profile(time_at(run.workers[0], 0), time_at(run.workers[0], 1));
  const auto kind = static_cast<size_t>(activity);
  const auto places = time_by_place(loaded);
  const auto top =
      std::ranges::max_element(places, {}, [&](const auto& entry) { return entry.second[kind]; });
  if (top == places.end() || top->second[kind] <= 0) return {};
  return {{top->first.function, top->first.file, top->first.line},
          time_of_main_threads(loaded)[kind] / seconds_of(run.workers[0])};
}

}  // namespace

Result find_costly_communication(const Performance& run) {
  constexpr double kLeastShare = 0.35;
  if (run.workers.size() < 2 || run.traffic.dearest.calls < 4 * std::ssize(run.workers))
    return std::nullopt;
  const double lost_share = 1 - needed_share(run);
  const auto waits_little = [](const Worker& worker) {
    return split_of(worker).waiting < kLeastShare;
  };
  Message kind = kind_of_traffic(run);
  if (lost_share < kLeastShare || std::ranges::any_of(run.workers, waits_little) ||
      kind.key.empty())
    return std::nullopt;
  const job::Traffic::Place& place =
      kind.key == "slow.turns" ? run.traffic.dearest_exchange : run.traffic.dearest;
  const job::Site site =
      place.site.is_known() ? place.site : profiled(run, profile::Activity::communication).first;
  Slow slow{ranks_of(all_workers(run)), Reason::communication, site, lost_share, {}, {},
            {kind.key + ".advice"}};
  kind.arguments.emplace_back("percent", percent(lost_share));
  slow.sentences = {kind,
                    {"slow.dearest-call",
                     {{"call", place.call}, {"site", job::nested(job::site_message(site))}}}};
  for (const auto& [host, node] : run.nodes) {
    if (node->rate(&record::NodeSample::network_errors) >= 1 && slow.sentences.size() == 2)
      slow.sentences.push_back({"slow.network-errors", {{"host", host}}});
  }
  return slow;
}

// The ranks must not be computing meanwhile.
Result find_bursts(const Performance& run) {
  const job::Traffic::Bursts& bursts = run.traffic.bursts;
  const double off_core =
      typical_of(run, [](const Worker& worker) { return 1 - split_of(worker).cpu; });
  if (bursts.share < 0.5 || off_core < 0.3) return std::nullopt;
  const job::Site site = profiled(run, profile::Activity::communication).first;
  return Slow{
      ranks_of(all_workers(run)),
      Reason::communication,
      site,
      bursts.share,
      {},
      {{"slow.tiny-collectives", {{"percent", percent(bursts.share)}, {"rate", bursts.rate}}},
       {"slow.dearest-call",
        {{"call", bursts.call}, {"site", job::nested(job::site_message(site))}}}},
      {"slow.tiny-messages.advice"}};
}

// A lone program may be there to move data, so I/O counts only against ranks that work together.
Result find_common_burden(const Performance& run) {
  const auto rate = [&](Counter::Counter counter) {
    return typical_of(run, [&](const Worker& worker) { return rate_of(worker, counter); });
  };
  const auto share = [&](double Split::* kind) {
    return typical_of(run, [&](const Worker& worker) { return split_of(worker).*kind; });
  };
  const auto node = run.nodes.find(run.workers[0].host);
  const double stalled = node != run.nodes.end()
                             ? node->second->rate(&record::NodeSample::memory_pressure_ns) / 1e9
                             : 0;
  if (rate(Counter::major_faults) >= 200 && std::min(stalled, share(&Split::blocked)) >= 0.25)
    return burden(run, Reason::memory, std::min(stalled, share(&Split::blocked)));
  if (run.has_waits && share(&Split::waiting) < 0.3) {
    const double in_small_calls = rate(Counter::io_calls) >= 2e4
                                      ? std::min(rate(Counter::system_ns) / 1e9, share(&Split::cpu))
                                      : 0;
    const double in_io =
        in_small_calls + std::min(rate(Counter::disk_wait_ns) / 1e9, share(&Split::blocked));
    if (in_io >= 0.5 * (1 - share(&Split::queued)))
      return burden(run, Reason::io, in_io, profiled(run, profile::Activity::io).first);
  }
  if (const double faulting = run.has_waits ? faulting_share(run) : 0; faulting >= 0.4)
    return burden(run, Reason::memory, faulting, profiled(run, profile::Activity::compute).first);
  auto [site, collecting] = profiled(run, profile::Activity::garbage_collection);
  return collecting >= 0.3 ? Result(burden(run, Reason::gc, collecting, std::move(site)))
                           : std::nullopt;
}

}  // namespace sonde::verdict::slow
