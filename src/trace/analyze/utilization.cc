#include "trace/analyze/utilization.h"

#include "job/runtimes.h"

namespace sonde::trace {
namespace {

// The length of a union of intervals that come in the order of their starts.
struct IntervalUnion {
  void add(int64_t from, int64_t to) {
    if (to > end) length += to - std::max(from, end);
    end = std::max(end, to);
  }
  // No interval has started after `time` yet.
  int64_t length_at(int64_t time) const { return end > time ? length - (end - time) : length; }

  int64_t length = 0;
  int64_t end = INT64_MIN;
};

void keep_if_long(std::vector<Gap>& gaps, const Gap& gap) {
  if (gaps.size() == kMostGaps && gap.duration <= gaps.back().duration) return;
  gaps.insert(std::ranges::upper_bound(gaps, gap.duration, std::greater(), &Gap::duration), gap);
  if (gaps.size() > kMostGaps) gaps.pop_back();
}

// Work comes in the order of its starts.
class DeviceMeter {
 public:
  DeviceMeter(const Survey& survey, uint32_t process)
      : store_(survey.store),
        host_(survey.host_of(process)),
        launchers_(store_),
        used_{process},
        next_step_(host_.steps.begin()) {}

  void add(uint64_t event, Work work) {
    const int64_t start = store_.start(event);
    const int64_t end = start + store_.duration(event);
    for (; next_step_ != host_.steps.end() && next_step_->first <= start; ++next_step_)
      begin_step(next_step_->second, first_ ? next_step_->first : start);
    if (first_ && start > all_.end) add_gap({used_.process, all_.end, start - all_.end, event});
    if (!first_) first_ = start;
    all_.add(start, end);
    by_work_[static_cast<int>(work)].add(start, end);
    if (work != Work::copy) kernels_.add(start, end);
  }

  std::optional<Utilization> finish() {
    if (!first_) return std::nullopt;
    end_step(all_.end);
    used_.span = all_.end - *first_;
    used_.busy = all_.length;
    used_.compute = by_work_[static_cast<int>(Work::compute)].length;
    used_.communication = by_work_[static_cast<int>(Work::communication)].length;
    used_.copying = by_work_[static_cast<int>(Work::copy)].length;
    used_.overlap = used_.compute - kernels_.length + used_.communication;
    return std::move(used_);
  }

 private:
  // The totals up to `time`, as those of a step.
  StepUsage totals_at(int64_t time) const {
    const int64_t compute = by_work_[static_cast<int>(Work::compute)].length_at(time);
    return {0, time, compute, kernels_.length_at(time) - compute, time - all_.length_at(time)};
  }

  void begin_step(int64_t number, int64_t time) {
    end_step(time);
    open_step_ = totals_at(time);
    open_step_->number = number;
  }

  void end_step(int64_t time) {
    if (!open_step_ || time <= open_step_->duration) return;
    const StepUsage now = totals_at(time);
    const StepUsage& then = *open_step_;
    used_.steps.push_back({then.number, now.duration - then.duration, now.compute - then.compute,
                           now.communication - then.communication, now.idle - then.idle});
  }

  void add_gap(const Gap& gap) {
    constexpr int64_t kShortGap = 30'000;
    constexpr int64_t kLongGap = 1'000'000;
    keep_if_long(used_.longest_gaps, gap);
    const std::optional<uint64_t> call = launchers_.of(gap.next);
    const bool was_queued = call ? store_.start(*call) <= gap.start : gap.duration < kShortGap;
    const Span* wait = host_[Chore::synchronization].last_from(gap.start);
    int64_t left = gap.duration;
    for (size_t chore = 0; !was_queued && chore < static_cast<size_t>(Chore::synchronization);
         ++chore) {
      const int64_t time =
          std::min(left, host_.chores[chore].overlap({gap.start, gap.start + gap.duration}));
      charge(chore, gap, time);
      left -= time;
    }
    const IdleCause cause =
        was_queued
            ? (gap.duration < kShortGap ? IdleCause::between_kernels : IdleCause::other_stream)
        : wait != nullptr && wait->end >= gap.start && left < kLongGap ? IdleCause::synchronization
        : !call                                                        ? IdleCause::unknown
        : left < kLongGap                                              ? IdleCause::launching
                                                                       : IdleCause::host;
    charge(static_cast<size_t>(cause), gap, left);
  }

  void charge(size_t cause, const Gap& gap, int64_t time) {
    used_.idle_by_cause[cause] += time;
    if (time > used_.worst_gaps[cause].second) used_.worst_gaps[cause] = {gap, time};
  }

  const Store& store_;
  const HostSide& host_;
  Launchers launchers_;
  Utilization used_;
  std::array<IntervalUnion, 4> by_work_;
  IntervalUnion kernels_;
  IntervalUnion all_;
  std::optional<int64_t> first_;
  std::map<int64_t, int64_t>::const_iterator next_step_;
  std::optional<StepUsage> open_step_;
};

// How the host's events of one name overlap a gap.
struct GapOverlap {
  int64_t inside = 0;   // Their time within the gap.
  int64_t longest = 0;  // The whole duration of the longest.
};

void add_overlaps(const Store& store, Lane lane, const Gap& gap,
                  std::map<std::string_view, GapOverlap>& overlaps, bool only_work = false) {
  constexpr uint64_t kMostRead = 200'000;
  const int64_t end = gap.start + gap.duration;
  const uint64_t first = store.first_from(lane, gap.start);
  for (uint64_t i = first; i < std::min(lane.last, first + kMostRead) && store.start(i) < end;
       ++i) {
    const Label& label = store.label(i);
    const bool is_frame = step_number(label) || label.category == "Trace";
    if (only_work ? !is_device_work(label.kind) : is_frame) continue;
    GapOverlap& overlap = overlaps[label.name];
    accumulate(overlap.inside, std::min(end, store.start(i) + store.duration(i)) -
                                   std::max(gap.start, store.start(i)));
    overlap.longest = std::max(overlap.longest, store.duration(i));
  }
}

}  // namespace

std::vector<Utilization> measure_devices(const Survey& survey) {
  std::vector<Utilization> all;
  for (const auto& [number, lanes] : survey.devices) {
    const Process& process = survey.catalog.processes[number];
    DeviceMeter meter(survey, number);
    in_order_of_time(survey.store, lanes, [&](uint64_t event) {
      if (const Work work = survey.work_of(event, process); work != Work::none)
        meter.add(event, work);
    });
    if (std::optional<Utilization> used = meter.finish()) all.push_back(std::move(*used));
  }
  return all;
}

std::string activity_during(const Survey& survey, uint32_t process, Span span) {
  const Gap gap{process, span.start, span.end - span.start};
  std::map<std::string_view, GapOverlap> kernels;
  for (const Lane& lane :
       survey.devices.contains(process) ? survey.devices.at(process) : std::vector<Lane>())
    add_overlaps(survey.store, lane, gap, kernels, true);
  int64_t busy = 0;
  for (const auto& [name, overlap] : kernels) accumulate(busy, overlap.inside);
  if (kernels.empty() || busy < gap.duration / 2) return host_during(survey.store, gap).name;
  return std::string(std::ranges::max_element(kernels, {}, [](const auto& entry) {
                       return entry.second.inside;
                     })->first);
}

HostActivity host_during(const Store& store, const Gap& gap) {
  const Catalog& catalog = store.catalog();
  HostActivity best;
  std::pair<bool, int64_t> best_score(false, 0);
  for (const Track& track : catalog.tracks) {
    const Process& process = catalog.processes[track.process];
    if (process.is_device || process.group != catalog.processes[gap.process].group ||
        job::is_derived_process(process.name))
      continue;
    for (const Lane& lane : track.lanes) {
      std::map<std::string_view, GapOverlap> overlaps;
      add_overlaps(store, lane, gap, overlaps);
      for (const auto& [name, overlap] : overlaps) {
        const bool fills_half = overlap.inside >= gap.duration - gap.duration / 2;
        const std::pair score(fills_half, fills_half ? -overlap.longest : overlap.inside);
        if (score <= best_score) continue;
        best_score = score;
        best = {std::string(name), overlap.inside};
      }
    }
  }
  return best;
}

}  // namespace sonde::trace
