#include "trace/analyze/critical_path.h"

namespace sonde::trace {
namespace {

class PathWalk {
 public:
  PathWalk(const Survey& survey, const Collectives& collectives)
      : survey_(survey),
        store_(survey.store),
        collectives_(collectives),
        launchers_(store_),
        by_label_(survey.catalog.labels.size()) {}

  std::optional<CriticalPath> run() {
    std::optional<Step> step;
    for (const auto& [process, lanes] : survey_.devices) {
      const std::optional<Step> last = last_before(process, INT64_MAX);
      if (last && (!step || end_of(last->event) - offset_of(process) >
                                end_of(step->event) - offset_of(step->process)))
        step = last;
    }
    if (!step) return std::nullopt;
    // Wrong clocks or matches could lead in a circle.
    for (uint64_t steps = 0, left = store_.size(); step && left-- > 0; store_.limit_memory(steps))
      step = pass(*step);
    return finish();
  }

 private:
  using Step = Collectives::Arrival;

  int64_t end_of(uint64_t event) const { return store_.start(event) + store_.duration(event); }
  Work work_of(Step step) const {
    return survey_.work_of(step.event, survey_.catalog.processes[step.process]);
  }
  int64_t offset_of(uint32_t process) const {
    return collectives_.members.contains(process) ? collectives_.members.at(process).clock_offset
                                                  : 0;
  }

  // The work that ended last, up to `time`.
  std::optional<Step> last_before(uint32_t process, int64_t time) const {
    constexpr uint64_t kMostPassedOver = 4096;
    std::optional<Step> best;
    for (const Lane& lane : survey_.devices.at(process)) {
      if (store_.start(lane.first) >= time) continue;
      const uint64_t after = time == INT64_MAX ? lane.last : store_.first_from(lane, time + 1);
      const uint64_t first = after - std::min(after - lane.first, kMostPassedOver);
      for (uint64_t i = after; i-- > first;) {
        if (best && end_of(i) <= end_of(best->event)) break;
        if (store_.start(i) < time && work_of({process, i}) != Work::none) best = {process, i};
      }
    }
    return best;
  }

  // On a busy stream it is the one right before, and needs no search.
  std::optional<Step> predecessor(Step step) const {
    constexpr int64_t kBackToBack = 5000;
    const int64_t start = store_.start(step.event);
    const Step before{step.process, step.event - 1};
    const bool is_next = step.event > store_.place(step.event).lane.first &&
                         start - end_of(before.event) < kBackToBack &&
                         store_.start(before.event) < start;
    return is_next && work_of(before) != Work::none ? before : last_before(step.process, start);
  }

  void charge(int64_t& part, uint32_t process, int64_t time) {
    accumulate(part, std::max<int64_t>(time, 0));
    accumulate(by_process_[process], std::max<int64_t>(time, 0));
  }

  std::optional<Step> pass(Step step) {
    if (const auto late = collectives_.awaited.find(step.event);
        late != collectives_.awaited.end() && survey_.devices.contains(late->second.process))
      step = late->second;
    const Work work = work_of(step);
    charge(work == Work::compute ? path_.compute
           : work == Work::copy  ? path_.copying
                                 : path_.communication,
           step.process, store_.duration(step.event));
    accumulate(by_label_[store_.label_number(step.event)], store_.duration(step.event));
    const int64_t start = store_.start(step.event);
    std::optional<Step> before = predecessor(step);
    const std::optional<uint64_t> call = launchers_.of(step.event);
    const bool was_launched_late = call && store_.start(*call) <= start &&
                                   (!before || store_.start(*call) > end_of(before->event));
    if (was_launched_late) {
      const Span* wait =
          survey_.host_of(step.process)[Chore::synchronization].last_from(store_.start(*call) - 1);
      before =
          wait != nullptr ? last_before(step.process, std::min(wait->end, start)) : std::nullopt;
    }
    if (before)
      charge(was_launched_late ? path_.host : path_.between, step.process,
             start - end_of(before->event));
    if (!before && was_launched_late)
      charge(path_.host, step.process, start - first_start(step.process));
    return before;
  }

  int64_t first_start(uint32_t process) const {
    int64_t first = INT64_MAX;
    for (const Lane& lane : survey_.devices.at(process))
      first = std::min(first, store_.start(lane.first));
    return first;
  }

  CriticalPath finish() {
    std::map<std::string_view, int64_t> by_name;
    for (size_t label = 0; label < by_label_.size(); ++label) {
      if (by_label_[label] > 0)
        accumulate(by_name[survey_.catalog.labels[label].name], by_label_[label]);
    }
    for (const auto& [name, time] : by_name) path_.work.push_back({std::string(name), time});
    for (const auto& [process, time] : by_process_)
      path_.ranks.push_back({survey_.catalog.processes[process].title(), time});
    for (auto* parts : {&path_.work, &path_.ranks}) {
      std::ranges::stable_sort(*parts, std::greater(), &CriticalPath::Part::time);
      parts->resize(std::min<size_t>(parts->size(), 20));
    }
    return std::move(path_);
  }

  const Survey& survey_;
  const Store& store_;
  const Collectives& collectives_;
  Launchers launchers_;
  std::vector<int64_t> by_label_;
  std::map<uint32_t, int64_t> by_process_;
  CriticalPath path_;
};

}  // namespace

std::optional<CriticalPath> find_critical_path(const Survey& survey,
                                               const Collectives& collectives) {
  return PathWalk(survey, collectives).run();
}

}  // namespace sonde::trace
