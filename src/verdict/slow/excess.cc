// What the time that some workers need beyond the usual is spent on, and where.
#include <algorithm>

#include "verdict/slow/rules.h"

namespace sonde::verdict::slow {
namespace {

using profile::Activity;
using Side = Comparison::Side;

// `measure` gives something for each second; the result is for each step.
template <typename Measure>
double typical(const Side& side, const Measure& measure) {
  std::vector<double> values;
  for (const Worker* worker : side.workers)
    values.push_back(measure(*worker, side.part) * side.part.size() * seconds_of(*worker) /
                     side.steps);
  return median(std::move(values));
}

template <typename Measure>
double excess(const Comparison& both, const Measure& measure) {
  return typical(both.slow, measure) - typical(both.usual, measure);
}

double excess_of(const Comparison& both, double Split::* kind) {
  return excess(both,
                [&](const Worker& worker, Part part) { return split_of(worker, part).*kind; });
}

double excess_of(const Comparison& both, Counter::Counter counter) {
  return excess(both,
                [&](const Worker& worker, Part part) { return rate_of(worker, counter, part); });
}

double helpers_work(const Worker& worker, Part part) {
  double share = 0;
  for (const system::Process* helper : worker.helpers)
    share +=
        helper->share(Counter::team_cpu_ns, time_at(worker, part.begin), time_at(worker, part.end));
  return share;
}

// On a crowded node, more work brings more waiting for a core along, so that is left aside. A rank
// that is kept from its core is also blocked longer, on its own helper threads.
bool lacks_cores(const Comparison& both, double more_cpu, double more_blocked) {
  const auto of = [](const Side& side, double Split::* kind) {
    return typical(side,
                   [&](const Worker& worker, Part part) { return split_of(worker, part).*kind; });
  };
  const auto cores = [](const Side& side) {
    return side.workers[0]->process != nullptr ? side.workers[0]->process->last().cores : 0;
  };
  const double usual_cpu = of(both.usual, &Split::cpu);
  const double explained =
      of(both.usual, &Split::queued) *
      (usual_cpu > 0 ? std::max(of(both.slow, &Split::cpu) / usual_cpu, 1.0) : 1);
  const double queued = of(both.slow, &Split::queued);
  const bool is_confined = cores(both.slow) < cores(both.usual) &&
                           queued >= std::max(1.3 * explained, 0.7 * of(both.slow, &Split::cpu));
  return queued - explained > std::max(more_cpu, (is_confined ? 0.1 : 0.5) * more_blocked);
}

// The thresholds are what a second of the excess would hold if that were its cause.
Reason reason_from_counters(const Comparison& both) {
  const double cpu = excess_of(both, &Split::cpu);
  const double blocked = excess_of(both, &Split::blocked);
  if (lacks_cores(both, cpu, blocked)) return Reason::cpu_contention;
  const double seconds = std::max(cpu, blocked);
  const auto has = [&](Counter::Counter counter, double rate) {
    return excess_of(both, counter) > rate * seconds;
  };
  if (has(Counter::major_faults, 200)) return Reason::memory;
  if (blocked > cpu) {
    if (has(Counter::disk_wait_ns, 0.25e9) || has(Counter::storage_bytes, 1e6) ||
        has(Counter::io_bytes, 5e6))
      return Reason::io;
    return excess(both, helpers_work) > 0.5 * blocked ? Reason::work : Reason::blocked;
  }
  const double in_kernel = typical(both.slow, [](const Worker& worker, Part part) {
    return rate_of(worker, Counter::system_ns, part) / 1e9;
  });
  if (in_kernel < 0.35 * cpu) return Reason::work;
  if (has(Counter::io_calls, 5e3) || has(Counter::io_bytes, 1e8)) return Reason::io;
  return has(Counter::minor_faults, 5e4) ? Reason::memory : Reason::work;
}

using Places = std::map<profile::Place, profile::Seconds>;

Places places_of(const Side& side, const profile::Profile& loaded) {
  Places places = time_by_place(loaded, ranks_of(side.workers));
  for (auto& [place, seconds] : places) {
    for (double& one : seconds) one /= side.steps;
  }
  return places;
}

profile::Profile profile_of(const Side& side) {
  return side.run->load_profile(time_at(*side.workers[0], side.part.begin),
                                time_at(*side.workers[0], side.part.end));
}

Places excess_by_place(const Comparison& both) {
  const profile::Profile loaded = profile_of(both.slow);
  const bool is_same =
      both.slow.run == both.usual.run && both.slow.part.begin == both.usual.part.begin;
  Places places = places_of(both.slow, loaded);
  if (both.usual.workers.empty()) return places;
  for (const auto& [place, seconds] :
       is_same ? places_of(both.usual, loaded) : places_of(both.usual, profile_of(both.usual))) {
    for (size_t i = 0; i < seconds.size(); ++i) places[place][i] -= seconds[i];
  }
  return places;
}

double own_time(const profile::Seconds& seconds, std::span<const Activity> activities) {
  double sum = 0;
  for (const Activity activity : activities) sum += seconds[static_cast<size_t>(activity)];
  return sum;
}

// The function with most of the excess, and its line with most; with what that excess is.
std::pair<job::Site, profile::Seconds> dearest(const Places& places,
                                               std::span<const Activity> activities) {
  std::map<std::pair<std::string_view, std::string_view>, profile::Seconds> functions;
  for (const auto& [place, seconds] : places) {
    for (const Activity kind : activities)
      functions[{place.function, place.file}][static_cast<size_t>(kind)] +=
          seconds[static_cast<size_t>(kind)];
  }
  const auto top = std::ranges::max_element(
      functions, {}, [](const auto& entry) { return profile::sum_of(entry.second); });
  if (top == functions.end() || profile::sum_of(top->second) <= 0) return {};
  const auto line = std::ranges::max_element(places, {}, [&](const auto& entry) {
    return std::pair(
        entry.first.function == top->first.first && entry.first.file == top->first.second,
        own_time(entry.second, activities));
  });
  return {{line->first.function, line->first.file, line->first.line}, top->second};
}

// A rank that waits for its worker is slow where the worker is, if that is known.
void refine_by_profile(const Comparison& both, Slow& slow) {
  constexpr Activity kOwn[] = {Activity::compute, Activity::io,
                               Activity::waiting, Activity::garbage_collection,
                               Activity::gil,     Activity::device};
  constexpr Activity kForWorker[] = {Activity::for_worker};
  constexpr Activity kCollecting[] = {Activity::garbage_collection};
  const Places places = excess_by_place(both);
  auto [site, seconds] = dearest(places, kOwn);
  if (auto [loop, waits] = dearest(places, kForWorker);
      profile::sum_of(waits) > 4 * profile::sum_of(seconds)) {
    slow.site = std::move(loop);
    return;
  }
  double all = 0;
  double collecting = 0;
  for (const auto& [place, own] : places) {
    all += own_time(own, kOwn);
    collecting += own_time(own, kCollecting);
  }
  if (!site.is_known() || profile::sum_of(seconds) < 0.15 * all) return;
  slow.site = std::move(site);
  const auto most = static_cast<Activity>(std::ranges::max_element(seconds) - seconds.begin());
  if (all > 0 && collecting > 0.4 * all) {
    slow.reason = Reason::gc;
    slow.site = dearest(places, kCollecting).first;
  } else if (most == Activity::io || most == Activity::device) {
    slow.reason = most == Activity::io ? Reason::io : Reason::device;
  } else if (slow.reason != Reason::memory &&
             (slow.reason != Reason::io || most == Activity::compute)) {
    slow.reason = most == Activity::compute ? Reason::work : Reason::blocked;
  }
}

}  // namespace

void explain_excess(const Comparison& comparison, Slow& slow) {
  slow.ranks = ranks_of(comparison.slow.workers);
  slow.reason = reason_from_counters(comparison);
  const bool has_profiles = comparison.slow.run->load_profile && comparison.usual.run->load_profile;
  if (has_profiles && slow.reason != Reason::cpu_contention) refine_by_profile(comparison, slow);
  const bool needs_profile =
      !has_profiles &&
      (slow.reason == Reason::work || slow.reason == Reason::blocked || slow.reason == Reason::io);
  slow.advice = {needs_profile ? "slow.take-profile"
                               : fmt::format("slow.{}.advice", name_of(slow.reason))};
}

Message why_message(const Slow& slow) {
  return {fmt::format("slow.{}", name_of(slow.reason)),
          {{"site", job::nested(job::site_message(slow.site))}}};
}

}  // namespace sonde::verdict::slow
