#include "comm/analyze/timing.h"

#include <algorithm>

#include "comm/analyze/arrivals.h"
#include "comm/analyze/known.h"
#include "comm/analyze/totals.h"
#include "comm/read/queues.h"
#include "job/runtimes.h"

namespace sonde::comm {
namespace {

using format::Pace;

// In the order of their times, whatever the damage.
std::vector<Pace::Point> points_of(const Pace& pace) {
  constexpr int64_t kLargest = INT64_MAX / 4;
  std::vector<Pace::Point> points;
  const auto add = [&](const Pace::Point& point) {
    const bool is_sound = std::ranges::all_of(
        std::array{point.wall_ns, point.inside_ns, point.cpu_ns, point.queued_ns},
        [](int64_t value) { return value >= 0 && value < kLargest; });
    if (is_sound && point.wall_ns > (points.empty() ? 0 : points.back().wall_ns))
      points.push_back(point);
  };
  std::ranges::for_each(
      std::span(pace.points).first(std::min<size_t>(pace.count, pace.points.size())), add);
  add(pace.latest);
  return points;
}

// A job that only sends and receives has steps too.
uint32_t Pace::Point::* step_counter(const Pace& pace) {
  constexpr uint32_t kFewestRounds = 8;
  return pace.source == Pace::mpi && pace.latest.steps < kFewestRounds ? &Pace::Point::calls
                                                                       : &Pace::Point::steps;
}

job::Steps::Source source_of(const Pace& pace) {
  return pace.source == Pace::marks ? job::Steps::marks
         : pace.source == Pace::mpi ? job::Steps::collectives
                                    : job::Steps::count;
}

void consider_steps(const Pace& pace, job::Steps& best) {
  if (source_of(pace) <= best.source) return;
  best = {source_of(pace)};
  for (const Pace::Point& point : points_of(pace))
    best.points.push_back({point.wall_ns, point.*step_counter(pace), point.phase});
}

job::Traffic traffic_of(const std::vector<Record>& records, SiteResolver& sites) {
  const Totals totals = sum_up(records, sites);
  const auto is_communication = [](const Totals::Row& row) {
    return row.call != "MPI_Finalize" && !row.call.starts_with("MPI_File");
  };
  const auto top = std::ranges::find_if(totals.sites, is_communication);
  if (top == totals.sites.end()) return {};
  const auto is_exchange = [&](const Totals::Row& row) {
    return row.total_ns >= top->total_ns / 4 &&
           job::Words("Recv Send Ssend Wait Probe").occur_in(row.call);
  };
  const auto exchange = std::ranges::find_if(totals.sites, is_exchange);
  const auto place_of = [](const Totals::Row& row) {
    return job::Traffic::Place{std::string(row.call), row.site.is_users ? row.site : job::Site(),
                               row.calls};
  };
  job::Traffic traffic{place_of(*top), place_of(exchange != totals.sites.end() ? *exchange : *top)};
  for (const Totals::Row& row : totals.calls) {
    const bool is_message = row.bytes > 0 && is_communication(row) && !row.call.ends_with("ecv");
    if (!is_message && !row.call.starts_with("MPI_Sendrecv")) continue;
    traffic.messages = std::min(traffic.messages + row.calls, INT64_MAX / 2);
    traffic.message_bytes = std::min(traffic.message_bytes + row.bytes, INT64_MAX / 2);
  }
  return traffic;
}

void add_pulse(const Pace& pace, job::Pulse& pulse) {
  const Pace::Point& then = pace.recent.wall_ns != 0 ? pace.recent : pace.points[0];
  const double elapsed =
      static_cast<double>(pace.latest.wall_ns) - static_cast<double>(then.wall_ns);
  const uint32_t steps = pace.latest.*step_counter(pace) - then.*step_counter(pace);
  if (pace.source == Pace::mpi && elapsed > 0)
    pulse.waiting_share =
        (static_cast<double>(pace.latest.inside_ns) - static_cast<double>(then.inside_ns)) /
        elapsed;
  if (source_of(pace) <= pulse.source) return;
  pulse.source = source_of(pace);
  pulse.steps = pace.latest.*step_counter(pace);
  pulse.step_ns = steps > 0 && elapsed > 0
                      ? std::optional(static_cast<int64_t>(std::min(elapsed / steps, 1e18)))
                      : std::nullopt;
}

std::string lasting_call(const Record& record, int64_t now_ns) {
  std::string name;
  record.for_each<format::Thread>([&](const format::Thread& thread) {
    const format::Thread::Entry& entry = thread.latest[thread.calls % format::kRemembered];
    const format::Call* call = record.call_at(entry.site);
    if (call != nullptr && entry.end == 0 && name.empty() &&
        now_ns - record.wall_ns(entry.begin) > kSecond)
      name = call->name;
  });
  return name;
}

}  // namespace

job::Timing timing_of(const Records& records, const std::vector<Flight>& flights,
                      const job::Roster& roster, SiteResolver& sites) {
  job::Timing timing = timing_of_arrivals(flights, roster);
  Warnings ignored;
  const std::vector<const Record*> job =
      timing.ranks.empty() ? last_job(records.mpi, roster, ignored) : std::vector<const Record*>();
  for (const Record* record : job) {
    if (record == nullptr) continue;
    record->for_each<Pace>([&](const Pace& pace) {
      std::vector<job::TimePoint> points;
      for (const Pace::Point& point : points_of(pace))
        points.push_back({point.wall_ns, point.inside_ns, point.cpu_ns, point.queued_ns});
      if (points.size() > 1) timing.ranks[record->rank()] = std::move(points);
      consider_steps(pace, timing.steps);
    });
  }
  for (const Record& record : records.queues) {
    if (roster.ranks.empty() || current_rank(roster, record.host(), record.header().pid))
      record.for_each<Pace>([&](const Pace& pace) { consider_steps(pace, timing.steps); });
  }
  if (!job.empty()) timing.traffic = traffic_of(records.mpi, sites);
  return timing;
}

bool has_progressed(const Record& record, int64_t begin_ns, int64_t end_ns, bool any_call) {
  bool has = false;
  record.for_each<Pace>([&](const Pace& pace) {
    if (pace.latest.wall_ns <= begin_ns) return;
    std::vector<Pace::Point> points = points_of(pace);
    std::erase_if(points, [&](const Pace::Point& point) {
      return point.wall_ns <= begin_ns || point.wall_ns > end_ns;
    });
    has |= !points.empty() && (points.front().steps != points.back().steps ||
                               (any_call && points.front().calls != points.back().calls));
  });
  return has;
}

std::map<int64_t, job::Pulse> pulses_of(const Records& records, const job::Roster& roster,
                                        int64_t now_ns) {
  std::map<int64_t, job::Pulse> pulses;
  for (const std::vector<Record>* kind : {&records.mpi, &records.queues}) {
    for (const Record& record : *kind) {
      const std::optional<int64_t> rank = current_rank(roster, record.host(), record.header().pid);
      if (!rank && !roster.ranks.empty()) continue;
      job::Pulse& pulse = pulses[rank.value_or(-1)];
      record.for_each<Pace>([&](const Pace& pace) { add_pulse(pace, pulse); });
      if (kind == &records.mpi) pulse.call = lasting_call(record, now_ns);
    }
  }
  return pulses;
}

}  // namespace sonde::comm
