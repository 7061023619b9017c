// The members of a collective leave it together, so the one that stays shortest came last. That
// needs no common clock.
#include "trace/analyze/collectives.h"

#include "base/text.h"
#include "job/runtimes.h"
#include "trace/analyze/utilization.h"
#include "trace/json_cursor.h"

namespace sonde::trace {
namespace {

constexpr size_t kMostArrivals = 1'000'000;
constexpr int64_t kMicrosecond = 1000;

struct Stay : Collectives::Arrival {
  int64_t duration = 0;
  int64_t end = 0;
  int64_t bytes = -1;
};

// The calls that must come in one order on all of their members.
struct Series {
  std::string type;
  int64_t size = 0;              // Of its group; 0 if that is not known.
  bool is_of_one_group = false;  // For certain, as sonde itself has recorded.
  std::map<uint32_t, std::vector<Stay>> stays;
};

struct Instance {
  const Series* series = nullptr;
  std::vector<const Stay*> stays;

  const Stay& last() const { return *std::ranges::min(stays, {}, &Stay::duration); }
};

// No rank leaves one of these before all have come.
bool is_synchronizing_mpi(std::string_view name) {
  return !job::Words("MPI_All MPI_Barrier MPI_Reduce_scatter").prefix_of(name).empty() &&
         !name.starts_with("MPI_Alloc");
}

template <typename T>
T middle_of(std::vector<T> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

class Matcher {
 public:
  Matcher(const Survey& survey, bool keeps_instances)
      : survey_(survey), store_(survey.store), keeps_instances_(keeps_instances) {}

  Collectives run() {
    number_runs();
    gather();
    for (const auto& [key, series] : series_) line_up(series);
    correct_clocks();
    part_strangers();
    for (const Instance& instance : instances_) note_speed(instance);
    for (auto& [type, speed] : speeds_) speed.usual = middle_of(std::exchange(speed.times, {}));
    for (const Instance& instance : instances_) split(instance);
    for (const Instance& instance : instances_) {
      if (keeps_instances_ && instance.stays.size() > 1) keep(instance);
    }
    return finish();
  }

 private:
  struct Speed {
    std::vector<int64_t> times;
    int64_t usual = 0;
    int64_t shortest = INT64_MAX;
    double best_rate = 0;
  };
  struct Sums {
    CollectiveTotal total;
    int64_t transfer = 0;
  };

  // Calls on several threads or streams wait at the same time, which counts once.
  struct Waits {
    Spans all, for_absent, caused;
  };

  // A profiler's folder may hold several runs. The first files of all ranks are one, and so on.
  void number_runs() {
    std::map<std::pair<int64_t, std::string>, int64_t> starts;
    for (const Track& track : survey_.catalog.tracks) {
      const Process& process = survey_.catalog.processes[track.process];
      if (!process.rank || track.lanes.empty()) continue;
      const uint64_t first = track.lanes[0].first;
      if (survey_.devices.contains(track.process) || store_.label(first).name.starts_with("gloo:"))
        starts.emplace(std::pair(*process.rank, process.group), store_.start(first));
    }
    std::map<int64_t, std::multimap<int64_t, std::string>> by_rank;
    for (const auto& [file, start] : starts) by_rank[file.first].emplace(start, file.second);
    for (const auto& [rank, files] : by_rank) {
      for (size_t run = 0; const auto& [start, group] : files) runs_[group] = run++;
      result_.runs = std::max(result_.runs, files.size());
    }
  }

  void gather() {
    std::vector<bool> is_on_host;
    for (const Label& label : survey_.catalog.labels)
      is_on_host.push_back(label.name.starts_with("gloo:") ||
                           (keeps_instances_ && is_synchronizing_mpi(label.name)));
    const bool has_any_on_host = std::ranges::count(is_on_host, true) > 0;
    uint64_t steps = 0;
    for (const Track& track : survey_.catalog.tracks) {
      const Process& process = survey_.catalog.processes[track.process];
      if (process.is_device ? !survey_.devices.contains(track.process) : !has_any_on_host) continue;
      for (const Lane& lane : track.lanes) {
        for (uint64_t i = lane.first; i < lane.last && arrivals_ < kMostArrivals;
             ++i, store_.limit_memory(steps)) {
          if (process.is_device
                  ? survey_.work_of(i, process) == Work::communication
                  : is_on_host[store_.label_number(i)] && survey_.selection.has(store_, i))
            add(track.process, i);
        }
      }
    }
    for (auto& [key, series] : series_) {
      for (auto& [process, stays] : series.stays)
        std::ranges::sort(stays, {}, [](const Stay& stay) { return stay.end - stay.duration; });
    }
  }

  // HCCL gives each call a name of its own, which has its group and its number.
  void add(uint32_t process, uint64_t event) {
    const std::string args = store_.args(event);
    std::map<std::string_view, std::string_view> fields;
    JsonCursor cursor(args, false);
    if (!args.empty()) cursor.members([&](std::string_view key) { fields[key] = cursor.text(); });
    const auto number = [&](std::string_view key) {
      return std::clamp<int64_t>(parse_integer(fields[key]).value_or(0), 0, int64_t{1} << 50);
    };
    const std::string& name = store_.label(event).name;
    const std::string type =
        collective_type(fields["Collective name"].empty() ? name : fields["Collective name"]);
    const bool is_numbered = name.starts_with("hcom_");
    const bool is_mpi = is_synchronizing_mpi(name);
    if (is_mpi && (fields["communicator"].empty() || store_.state(event) != State::done)) return;
    Series& series = series_[fmt::format(
        "{}\n{}\n{}\n{}", runs_[survey_.catalog.processes[process].group],
        is_numbered ? name : type, fields[is_mpi ? "communicator" : "Process Group Name"],
        fields["Process Group Ranks"])];
    series.type = type;
    series.is_of_one_group = is_mpi;
    series.size = std::max(series.size, number("Group size"));
    const int64_t bytes =
        std::max({number("In msg nelems"), number("Out msg nelems"), number("count")}) *
        size_of_type(fields["dtype"].empty() ? fields["data_type"] : fields["dtype"]);
    series.stays[process].push_back({{process, event},
                                     store_.duration(event),
                                     store_.start(event) + store_.duration(event),
                                     bytes > 0 ? bytes : -1});
    ++arrivals_;
  }

  // A trace that was cut by time has more calls of some members. The right shift makes the
  // distance of their ends the steadiest, and then the least.
  static size_t shift_of(const std::vector<Stay>& longer, const std::vector<Stay>& shorter) {
    std::pair<double, size_t> best(1e300, 0);
    for (size_t shift = 0; shift <= std::min<size_t>(longer.size() - shorter.size(), 64); ++shift) {
      std::vector<double> distances;
      for (size_t i = 0; i < std::min<size_t>(shorter.size(), 256); ++i)
        distances.push_back(static_cast<double>(longer[i + shift].end - shorter[i].end));
      const double usual = middle_of(distances);
      for (double& distance : distances) distance = std::abs(distance - usual);
      best = std::min(best, {middle_of(distances) + std::abs(usual) / 16, shift});
    }
    return best.second;
  }

  // Who sends to whom is not recorded.
  void line_up(const Series& series) {
    const auto& fewest = std::ranges::min_element(series.stays, {}, [](const auto& entry) {
                           return entry.second.size();
                         })->second;
    const size_t count = series.type == "send_recv" ? 0 : fewest.size();
    const size_t first = instances_.size();
    instances_.resize(first + count, {&series});
    for (const auto& [process, stays] : series.stays) {
      const size_t shift = count == 0 || stays.size() == count ? 0 : shift_of(stays, fewest);
      for (size_t i = 0; i < stays.size(); ++i) {
        if (i - shift < count) {
          instances_[first + i - shift].stays.push_back(&stays[i]);
        } else {
          instances_.push_back({&series, {&stays[i]}});
        }
      }
    }
  }

  void correct_clocks() {
    std::map<std::pair<uint32_t, uint32_t>, std::vector<int64_t>> distances;
    for (const Instance& instance : instances_) {
      const Stay& first = *instance.stays[0];
      for (const Stay* stay : std::span(instance.stays).subspan(1))
        distances[{stay->process, first.process}].push_back(stay->end - first.end);
    }
    for (auto& [pair, own] : distances)
      offsets_.try_emplace(pair.first,
                           std::clamp(middle_of(std::move(own)) / 2 + offset_of(pair.second) / 2,
                                      -kLatest / 2, kLatest / 2) *
                               2);
  }

  int64_t offset_of(uint32_t process) const {
    return offsets_.contains(process) ? offsets_.at(process) : 0;
  }

  // Those that did not end together were of different groups, or did not need each other.
  void part_strangers() {
    for (size_t i = 0, count = instances_.size(); i < count; ++i) {
      const auto end_of = [&](const Stay* stay) {
        return static_cast<double>(stay->end - offset_of(stay->process));
      };
      const auto [first, last] = std::ranges::minmax(instances_[i].stays, {}, end_of);
      const int64_t longest = std::ranges::max(instances_[i].stays, {}, &Stay::duration)->duration;
      if (end_of(last) - end_of(first) <=
          static_cast<double>(std::max(
              longest / 3, (instances_[i].series->is_of_one_group ? 50'000 : 200) * kMicrosecond)))
        continue;
      for (; instances_[i].stays.size() > 1; instances_[i].stays.pop_back())
        instances_.push_back({instances_[i].series, {instances_[i].stays.back()}});
    }
  }

  void keep(const Instance& instance) {
    const Stay& last = instance.last();
    std::vector<uint64_t>& events = result_.instances.emplace_back(1, last.event);
    for (const Stay* stay : instance.stays) {
      if (stay != &last) events.push_back(stay->event);
    }
  }

  void note_speed(const Instance& instance) {
    const Stay& last = instance.last();
    Speed& speed = speeds_[instance.series->type];
    speed.times.push_back(last.duration);
    speed.shortest = std::min(speed.shortest, last.duration);
    if (last.bytes > 0)
      speed.best_rate = std::max(speed.best_rate, static_cast<double>(last.bytes) /
                                                      static_cast<double>(last.duration + 1));
  }

  // What even the last of these stayed far beyond a transfer of that size, it waited for a rank
  // that is not in the trace.
  int64_t wait_for_absent(const Instance& instance) const {
    const Stay& last = instance.last();
    const Series& series = *instance.series;
    const int64_t size = series.size > 0 ? series.size : survey_.catalog.reported.world_size;
    const Speed& speed = speeds_.at(series.type);
    const double transfer = last.bytes > 0 ? static_cast<double>(speed.shortest) +
                                                 static_cast<double>(last.bytes) / speed.best_rate
                                           : static_cast<double>(speed.usual);
    const bool may_be_absent = size == 0
                                   ? series.stays.size() > 1 && last.duration > 5000 * kMicrosecond
                                   : size > std::ssize(series.stays);
    const bool is_long = static_cast<double>(last.duration) >
                         (last.bytes > 0 ? 3 : 6) * transfer + 500 * kMicrosecond;
    return may_be_absent && is_long && series.type != "send_recv" &&
                   instance.stays.size() == series.stays.size()
               ? last.duration - static_cast<int64_t>(transfer)
               : 0;
  }

  Member& member_at(uint32_t number) {
    const Process& process = survey_.catalog.processes[number];
    const auto [entry, is_new] = result_.members.try_emplace(number);
    if (is_new)
      entry->second = {
          .name = process.title(), .rank = process.rank, .clock_offset = offset_of(number)};
    return entry->second;
  }

  void split(const Instance& instance) {
    const Stay& last = instance.last();
    const int64_t for_absent = wait_for_absent(instance);
    auto& [total, transfer] = sums_[{instance.series->type, last.bytes}];
    ++total.calls;
    total.ranks = std::max<int64_t>(total.ranks, std::ssize(instance.stays));
    accumulate(transfer, last.duration - for_absent);
    if (instance.stays.size() > 1 || for_absent > 0) total.waiting = total.waiting.value_or(0);
    int64_t least_wait = INT64_MAX;
    for (const Stay* stay : instance.stays) {
      const int64_t wait = stay->duration - last.duration + for_absent;
      const Span waited{stay->end - stay->duration, stay->end - stay->duration + wait};
      accumulate(total.total, stay->duration);
      if (total.waiting) accumulate(*total.waiting, wait);
      waits_[stay->process].all.add(waited);
      if (for_absent > 0) waits_[stay->process].for_absent.add(waited);
      if (stay == &last || for_absent > 0) continue;
      least_wait = std::min(least_wait, wait);
      if (wait > 0) result_.awaited[stay->event] = last;
    }
    result_.matched += instance.stays.size() > 1 ? 1 : 0;
    // Without this rank, the last but one would have been waited for.
    if (least_wait == INT64_MAX || least_wait < 10 * kMicrosecond) return;
    ++member_at(last.process).late;
    waits_[last.process].caused.add(
        {last.end - last.duration - least_wait, last.end - last.duration});
    result_.delays.push_back({last, least_wait});
  }

  Collectives finish() {
    for (auto& [process, waits] : waits_) {
      for (Spans* spans : {&waits.all, &waits.for_absent, &waits.caused}) spans->finish();
      Member& member = member_at(process);
      member.waiting = waits.all.length();
      member.waiting_for_absent = waits.for_absent.length();
      member.delay = waits.caused.length();
    }
    std::map<uint32_t, Collectives::Delay> longest;
    for (const Collectives::Delay& delay : result_.delays) {
      if (delay.time > longest[delay.late.process].time) longest[delay.late.process] = delay;
    }
    for (const auto& [process, delay] : longest) {
      const int64_t end = store_.start(delay.late.event);
      member_at(process).activity =
          activity_during(survey_, process, {end - std::min(delay.time, kLatest), end});
    }
    for (auto& [key, sums] : sums_) {
      CollectiveTotal& total = result_.totals.emplace_back(std::move(sums.total));
      total.type = key.first;
      if (key.second > 0) total.bytes = key.second;
      if (total.bytes && sums.transfer > 0)
        total.gb_per_s = static_cast<double>(key.second) * static_cast<double>(total.calls) /
                         static_cast<double>(sums.transfer);
    }
    std::ranges::stable_sort(result_.totals, std::greater(), &CollectiveTotal::total);
    return std::move(result_);
  }

  const Survey& survey_;
  const Store& store_;
  bool keeps_instances_;
  size_t arrivals_ = 0;
  std::map<std::string, size_t> runs_;  // By group.
  std::map<uint32_t, Waits> waits_;
  std::map<std::string, Series> series_;
  std::vector<Instance> instances_;
  std::map<uint32_t, int64_t> offsets_;
  std::map<std::string, Speed> speeds_;
  std::map<std::pair<std::string, int64_t>, Sums> sums_;
  Collectives result_;
};

}  // namespace

Collectives match_collectives(const Survey& survey, bool keeps_instances) {
  return Matcher(survey, keeps_instances).run();
}

}  // namespace sonde::trace
