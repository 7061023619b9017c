// Ranks that the others wait for. Along any chain of waits, the one at the end has most time of its
// own, so the waits are charged to it without being followed one by one.
#include <algorithm>

#include "base/text.h"
#include "verdict/slow/rules.h"

namespace sonde::verdict::slow {
namespace {

constexpr int kWindows = 16;

Part window(int number) {
  return {static_cast<double>(number) / kWindows, static_cast<double>(number + 1) / kWindows};
}

// Each worker against the typical one, in one part of the run.
class Peers {
 public:
  Peers(const Performance& run, Part part) {
    for (const Worker& worker : run.workers) splits_.push_back(split_of(worker, part));
    for (const auto kind : {&Split::cpu, &Split::queued, &Split::blocked})
      usual_.*kind = typical(kind, 1);
    usual_.waiting = -typical(&Split::waiting, -1);
  }

  const Split& usual() const { return usual_; }
  Split excess(size_t worker) const { return splits_[worker] - usual_; }

 private:
  double typical(double Split::* kind, double sign) const {
    std::vector<double> values;
    for (const Split& split : splits_) values.push_back(sign * split.*kind);
    return median(std::move(values));
  }

  std::vector<Split> splits_;
  Split usual_;
};

class StragglerSearch {
 public:
  explicit StragglerSearch(const Performance& run) : run_(run) {
    std::vector<double> cores;
    for (const Worker& worker : run.workers) {
      ++ranks_on_[worker.host];
      if (worker.process != nullptr) cores.push_back(-worker.process->last().cores);
    }
    usual_cores_ = -median(std::move(cores));
    for (int number = 0; number < kWindows; ++number) windows_.emplace_back(run, window(number));
  }

  Result run() const {
    const size_t worst = worst_in(Peers(run_, {}));
    const int first = first_slow_window(worst);
    const Part part{window(first).begin, 1};
    const Peers peers(run_, part);
    const double lag = lag_of(peers, worst);
    if (!is_notable(peers, worst) || !has_lasted(worst, first, lag)) return std::nullopt;
    Comparison both{{&run_, {}, part}, {&run_, {}, part}};
    for (size_t i = 0; i < run_.workers.size(); ++i)
      (lag_of(peers, i) >= 0.7 * lag ? both.slow : both.usual).workers.push_back(&run_.workers[i]);
    return describe(both, std::min(lag, peers.usual().waiting) * part.size());
  }

 private:
  // Where a job has more ranks than cores, the scheduler keeps some waiting by chance.
  bool counts_queueing(const Worker& worker) const {
    return ranks_on_.at(worker.host) <= cores_of(run_, worker.host) ||
           (worker.process != nullptr && worker.process->last().cores < usual_cores_);
  }

  double lag_of(const Peers& peers, size_t worker) const {
    const Split more = peers.excess(worker);
    return more.cpu + more.blocked + (counts_queueing(run_.workers[worker]) ? more.queued : 0);
  }

  size_t worst_in(const Peers& peers) const {
    size_t worst = 0;
    for (size_t i = 1; i < run_.workers.size(); ++i)
      worst = lag_of(peers, i) > lag_of(peers, worst) ? i : worst;
    return worst;
  }

  // Other jobs on a node disturb a rank's wait for a core most, and its CPU time least.
  bool is_notable(const Peers& peers, size_t worker) const {
    const Split more = peers.excess(worker);
    const double usual = peers.usual().cpu + peers.usual().blocked;
    const double lag = lag_of(peers, worker);
    if (-more.waiting < 0.4 * lag || lag < 0.05) return false;
    return (more.cpu >= 0.13 * usual && more.cpu >= 0.04) ||
           (more.blocked >= 0.13 * usual &&
            more.blocked >= (run_.are_waits_estimated ? 0.15 : 0.08)) ||
           (counts_queueing(run_.workers[worker]) && more.queued >= 0.25);
  }

  double mean_lag(size_t worker, int first, int end) const {
    double sum = 0;
    for (int number = first; number < end; ++number) sum += lag_of(windows_[number], worker);
    return sum / (end - first);
  }

  // 0 unless it kept up at first.
  int first_slow_window(size_t worker) const {
    int best = 0;
    double best_gap = 0.2;
    for (int first = 2; first <= kWindows - 4; ++first) {
      const double before = mean_lag(worker, 0, first);
      const double after = mean_lag(worker, first, kWindows);
      if (before > 0.2 * after || after - before <= best_gap) continue;
      best = first;
      best_gap = after - before;
    }
    return best;
  }

  // A small lag must show all the time. A large one need only recur: one long pause, such as for a
  // checkpoint, has no points inside it.
  bool has_lasted(size_t worker, int first, double lag) const {
    const Worker& own = run_.workers[worker];
    int lagging = 0;
    int recurring = 0;
    for (int number = first; number < kWindows; ++number) {
      if (lag_of(windows_[number], worker) < 0.4 * lag) continue;
      ++lagging;
      const auto point = std::ranges::lower_bound(own.points, time_at(own, window(number).begin),
                                                  {}, &job::TimePoint::time_ns);
      recurring +=
          point != own.points.end() && point->time_ns <= time_at(own, window(number).end) ? 1 : 0;
    }
    return recurring >= 4 && (lag >= 0.3 || 8 * lagging >= 7 * (kWindows - first));
  }

  Result describe(const Comparison& both, double lost_share) const {
    if (both.usual.workers.empty()) return std::nullopt;
    const Worker& first = *both.slow.workers[0];
    Slow slow{.lost_share = lost_share};
    explain_excess(both, slow);
    slow.sentences = {{"slow.straggler",
                       {{"subject", job::nested(subject_of(both.slow.workers, run_))},
                        {"count", std::ssize(both.slow.workers)},
                        {"percent", percent(lost_share)},
                        {"why", job::nested(why_message(slow))}}}};
    if (both.slow.part.begin == 0) return slow;
    slow.since_ns = time_at(first, both.slow.part.begin);
    slow.sentences.push_back(
        {"slow.since",
         {{"time", fmt::format("{:.1f}", both.slow.part.begin * seconds_of(first))}}});
    return slow;
  }

  const Performance& run_;
  std::map<std::string, int64_t> ranks_on_;
  double usual_cores_ = 0;
  std::vector<Peers> windows_;
};

}  // namespace

Result find_straggler(const Performance& run) {
  return run.has_waits && run.workers.size() > 1 ? StragglerSearch(run).run() : std::nullopt;
}

}  // namespace sonde::verdict::slow
