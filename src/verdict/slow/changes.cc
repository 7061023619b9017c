// Steps that take longer than they did earlier in the run, or than they do in a good run.
#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "verdict/slow/rules.h"

namespace sonde::verdict::slow {
namespace {

using Points = std::span<const job::StepPoint>;
using Side = Comparison::Side;

double seconds_in(Points points) {
  return static_cast<double>(points.back().time_ns - points.front().time_ns) / 1e9;
}
double steps_in(Points points) {
  return static_cast<double>(points.back().steps - points.front().steps);
}

// One point for each change of the count, from the first step to the last.
std::vector<job::StepPoint> advancing(const job::Steps& steps) {
  std::vector<job::StepPoint> points;
  uint32_t phase = 0;
  for (const job::StepPoint& point : steps.points) {
    phase |= point.phase;
    if (point.steps > (points.empty() ? 0 : points.back().steps))
      points.push_back({point.time_ns, point.steps, std::exchange(phase, 0)});
  }
  return points;
}

// The point that best parts quick steps from slow ones, by the logarithms of their times.
size_t change_point(Points points) {
  std::vector<double> sums = {0};
  for (size_t i = 0; i + 1 < points.size(); ++i) {
    const Points one = points.subspan(i, 2);
    sums.push_back(sums.back() + steps_in(one) * std::log(seconds_in(one) / steps_in(one)));
  }
  size_t best = 0;
  double best_score = 0;
  for (size_t i = 2; i + 3 < points.size(); ++i) {
    const double before = steps_in(points.first(i + 1));
    const double after = steps_in(points.subspan(i));
    const double score =
        ((sums.back() - sums[i]) / after - sums[i] / before) * std::sqrt(before * after);
    if (score > best_score) std::tie(best, best_score) = std::pair(i, score);
  }
  return best;
}

// A job that goes on to another phase communicates from other places. Its last calls always do.
bool is_one_phase(Points before, Points after) {
  uint32_t known = 0;
  for (const job::StepPoint& point : before.subspan(1)) known |= point.phase;
  const auto strange = std::ranges::count_if(
      after, [&](const job::StepPoint& point) { return (point.phase & ~known) != 0; });
  return 2 * strange < std::ssize(after);
}

bool has_stayed_slow(Points before, Points after) {
  const double usual = seconds_in(before) / steps_in(before);
  double slow_steps = 0;
  for (size_t i = 0; i + 1 < after.size(); ++i) {
    const Points one = after.subspan(i, 2);
    if (seconds_in(one) > 1.35 * usual * steps_in(one)) slow_steps += steps_in(one);
  }
  return slow_steps >= 0.8 * steps_in(after);
}

double step_seconds(const Side& side) {
  return side.part.size() * seconds_of(*side.workers[0]) / side.steps;
}

// Those whose own time has grown most. False if it has hardly grown, so that their waits have.
bool keep_slowed_workers(Comparison& both) {
  std::vector<std::tuple<double, const Worker*, const Worker*>> growths;
  for (const Worker* now : both.slow.workers) {
    const auto then = std::ranges::lower_bound(both.usual.workers, now->rank, {}, &Worker::rank);
    if (then == both.usual.workers.end() || (*then)->rank != now->rank) continue;
    const auto own = [](const Worker& worker, const Side& side) {
      return split_of(worker, side.part).own() * step_seconds(side);
    };
    growths.emplace_back(own(*now, both.slow) - own(**then, both.usual), now, *then);
  }
  const double most = growths.empty() ? 0 : std::get<0>(std::ranges::max(growths));
  if (most < 0.3 * (step_seconds(both.slow) - step_seconds(both.usual))) return false;
  both.slow.workers.clear();
  both.usual.workers.clear();
  for (const auto& [growth, now, then] : growths) {
    if (growth < 0.5 * most) continue;
    both.slow.workers.push_back(now);
    both.usual.workers.push_back(then);
  }
  return true;
}

Slow explain_slowdown(Comparison both, const char* key) {
  const Performance& run = *both.slow.run;
  const double now = step_seconds(both.slow);
  const double then = step_seconds(both.usual);
  Slow slow{ranks_of(both.slow.workers), Reason::communication, run.traffic.dearest.site,
            (1 - then / now) * both.slow.part.size()};
  slow.advice = {"slow.communication.advice"};
  if (keep_slowed_workers(both)) {
    slow.site = {};
    explain_excess(both, slow);
  }
  const auto text = [](double seconds) { return duration_text(std::llround(seconds * 1e9)); };
  slow.sentences = {
      {key, {{"now", text(now)}, {"then", text(then)}, {"percent", percent(slow.lost_share)}}},
      {"slow.slower",
       {{"subject", job::nested(subject_of(both.slow.workers, run))},
        {"why", job::nested(why_message(slow))}}}};
  return slow;
}

Side side_of(const Performance& run, Points points) {
  const Worker& first = run.workers[0];
  const Part part{fraction_at(first, points.front().time_ns),
                  fraction_at(first, points.back().time_ns)};
  const double covered = part.size() * seconds_of(first) / seconds_in(points);
  return {&run, all_workers(run), part, steps_in(points) * covered};
}

}  // namespace

// A bare count of collectives cannot tell a short phase from a change, so it needs long ones.
Result find_change(const Performance& run) {
  const std::vector<job::StepPoint> points = advancing(run.steps);
  const size_t at = change_point(points);
  if (at == 0) return std::nullopt;
  const Points before = Points(points).first(at + 1);
  const Points after = Points(points).subspan(at);
  const double fewest_steps = run.steps.source >= job::Steps::progress ? 4 : 10;
  const double shortest_s = run.steps.source == job::Steps::count ? 30 : 0.05;
  const Comparison both{side_of(run, after), side_of(run, before)};
  if (std::min(both.slow.steps, both.usual.steps) < fewest_steps ||
      seconds_in(before) < shortest_s || seconds_in(after) < std::max(shortest_s, 0.5) ||
      !is_one_phase(before, after) || !has_stayed_slow(before, after))
    return std::nullopt;
  const double ratio = step_seconds(both.slow) / step_seconds(both.usual);
  if (ratio < 1.6) return std::nullopt;
  Slow slow = explain_slowdown(both, "slow.change");
  if (slow.lost_share < 0.15 || (ratio < 3 && (slow.reason == Reason::cpu_contention ||
                                               slow.reason == Reason::communication)))
    return std::nullopt;
  slow.since_ns = after.front().time_ns;
  slow.sentences[0].arguments.emplace_back("step", after.front().steps);
  slow.sentences[0].arguments.emplace_back(
      "time", fmt::format("{:.1f}", both.slow.part.begin * seconds_of(run.workers[0])));
  return slow;
}

Result find_regression(const Performance& run, const Performance& baseline) {
  if (baseline.workers.empty()) return std::nullopt;
  const std::vector<job::StepPoint> own = advancing(run.steps);
  const std::vector<job::StepPoint> theirs = advancing(baseline.steps);
  const bool has_steps = run.steps.source == baseline.steps.source && own.size() > 2 &&
                         theirs.size() > 2 &&
                         std::min(side_of(run, own).steps, side_of(baseline, theirs).steps) >= 4;
  const Comparison both =
      has_steps ? Comparison{side_of(run, own), side_of(baseline, theirs)}
                : Comparison{{&run, all_workers(run)}, {&baseline, all_workers(baseline)}};
  if (step_seconds(both.slow) < 1.15 * step_seconds(both.usual)) return std::nullopt;
  Slow slow = explain_slowdown(both, has_steps ? "slow.step-regression" : "slow.regression");
  const Result cause =
      slow.reason == Reason::cpu_contention ? find_contention(run) : find_change(run);
  if (cause) slow.since_ns = cause->since_ns;
  if (cause) slow.sentences.push_back(cause->sentences[0]);
  return slow;
}

}  // namespace sonde::verdict::slow
