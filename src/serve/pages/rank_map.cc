#include "serve/pages/rank_map.h"

#include "base/json.h"
#include "base/system.h"
#include "comm/analyze/timing.h"
#include "verdict/overview/rank_states.h"
#include "verdict/performance.h"

namespace sonde::serve {
namespace {

struct RankFigures {
  std::optional<int64_t> step;
  std::optional<int64_t> step_ns;
  std::optional<double> waiting;
  std::optional<int64_t> peak_bytes;
  std::string call;  // That it has been in for a while.
};

void add_pulses(const verdict::Run& run, std::map<int64_t, RankFigures>& figures) {
  for (const auto& [rank, pulse] : comm::pulses_of(run.records(), run.roster(), wall_clock_ns())) {
    figures[rank].call = pulse.call;
    if (pulse.source == job::Steps::none) continue;
    figures[rank].step = pulse.steps;
    figures[rank].step_ns = pulse.step_ns;
  }
}

// A rank's totals end with its last call that returned, so the wait that it is still in is added.
void add_waiting(const verdict::Run& run, const verdict::Performance& performance,
                 std::map<int64_t, RankFigures>& figures) {
  std::map<int64_t, job::Interval> open_waits;
  int64_t end_ns = 0;
  for (const job::Finding& finding : run.findings()) {
    if (finding.kind_class() != job::KindClass::wait || finding.when.duration_ns() <= 0) continue;
    finding.subject.ranks.for_each([&](int64_t rank) { open_waits[rank] = finding.when; });
    end_ns = std::max(end_ns, finding.when.end_ns.value_or(0));
  }
  for (const verdict::Worker& worker : performance.workers) {
    const job::TimePoint& first = worker.points.front();
    const job::TimePoint& last = worker.points.back();
    const job::Interval open = open_waits[worker.rank];
    const auto between = [](int64_t from, int64_t to) {
      return std::max(static_cast<double>(to) - static_cast<double>(from), 0.0);
    };
    const double waiting =
        between(first.waiting_ns, last.waiting_ns) +
        between(std::max(open.begin_ns.value_or(0), last.time_ns), open.end_ns.value_or(0));
    const double share =
        waiting / std::max(between(first.time_ns, std::max(last.time_ns, end_ns)), 1.0);
    figures[worker.rank].waiting = std::round(1000 * std::min(share, 1.0)) / 1000;
  }
}

std::map<int64_t, RankFigures> figures_of(const verdict::Run& run,
                                          const verdict::Performance& performance) {
  std::map<int64_t, RankFigures> figures;
  add_pulses(run, figures);
  for (const verdict::Worker& worker : verdict::workers_of(run)) {
    const auto& samples = worker.process->samples;
    figures[worker.rank].peak_bytes =
        std::ranges::max(samples, {}, &record::ProcessSample::resident_bytes).resident_bytes;
  }
  if (performance.has_waits) add_waiting(run, performance, figures);
  return figures;
}

std::map<int64_t, std::string_view> hosts_of(const verdict::Run& run) {
  std::map<int64_t, std::string_view> hosts(run.roster().hosts.begin(), run.roster().hosts.end());
  for (const job::Finding& finding : run.findings()) {
    if (finding.subject.ranks.size() == 1 && !finding.subject.host.empty())
      hosts.emplace(finding.subject.ranks.first(), finding.subject.host);
  }
  return hosts;
}

}  // namespace

Json rank_map_json(const Evidence& evidence, const verdict::Performance& performance) {
  using verdict::RankState;
  std::map<int64_t, RankFigures> figures = figures_of(evidence.run(), performance);
  std::map<int64_t, std::string_view> hosts = hosts_of(evidence.run());
  std::map<std::string_view, size_t> host_numbers;
  Json map = {{"states", verdict::kRankStateNames}};
  for (const char* key :
       {"hosts", "rank", "host", "state", "step", "step_ns", "waiting", "peak_bytes"})
    map[key] = Json::array();
  for (const auto& [rank, state] : rank_states(evidence.run().roster(), evidence.verdict())) {
    const RankFigures& own = figures[rank];
    const auto [host, is_new] = host_numbers.try_emplace(hosts[rank], host_numbers.size());
    if (is_new) map["hosts"].push_back(host->first);
    map["rank"].push_back(rank);
    map["host"].push_back(host->second);
    map["state"].push_back(state == RankState::running && !own.call.empty() ? RankState::waiting
                                                                            : state);
    map["step"].push_back(or_null(own.step));
    map["step_ns"].push_back(or_null(own.step_ns));
    map["waiting"].push_back(or_null(own.waiting));
    map["peak_bytes"].push_back(or_null(own.peak_bytes));
  }
  return map;
}

}  // namespace sonde::serve
