#include "trace/analyze/survey.h"

#include "job/runtimes.h"

namespace sonde::trace {

void Spans::finish() {
  std::ranges::sort(spans_, {}, &Span::start);
  size_t kept = 0;
  for (const Span& span : spans_) {
    if (kept > 0 && span.start <= spans_[kept - 1].end) {
      spans_[kept - 1].end = std::max(spans_[kept - 1].end, span.end);
    } else {
      spans_[kept++] = span;
    }
  }
  spans_.resize(kept);
}

int64_t Spans::overlap(Span span) const {
  int64_t sum = 0;
  for (auto own = std::ranges::upper_bound(spans_, span.start, {}, &Span::end);
       own != spans_.end() && own->start < span.end; ++own)
    sum += std::min(own->end, span.end) - std::max(own->start, span.start);
  return sum;
}

Span Spans::longest() const {
  const auto length = [](const Span& span) { return span.end - span.start; };
  return spans_.empty() ? Span() : std::ranges::max(spans_, {}, length);
}

const Span* Spans::last_from(int64_t time) const {
  const auto after = std::ranges::upper_bound(spans_, time, {}, &Span::start);
  return after == spans_.begin() ? nullptr : &after[-1];
}

Survey::Survey(const Store& own, const Selection& chosen)
    : store(own), catalog(own.catalog()), selection(chosen) {
  for (const Label& label : catalog.labels) {
    works_.push_back(label.kind == Kind::copy                   ? Work::copy
                     : label.kind != Kind::kernel               ? Work::none
                     : job::is_communication_kernel(label.name) ? Work::communication
                                                                : Work::compute);
  }
  for (const Track& track : catalog.tracks) {
    const Process& process = catalog.processes[track.process];
    Span& extent = hosts_[process.group].extent;
    for (const Lane& lane : track.lanes)
      extent = {std::min(extent.start, store.start(lane.first)),
                std::max(extent.end, store.start(lane.last - 1) + store.duration(lane.last - 1))};
    if (process.is_device && process.usage != Usage::unknown)
      std::ranges::copy(track.lanes, std::back_inserter(devices[track.process]));
  }
  add_host_events();
}

// A device's copy of a step counts only where the host has none.
void Survey::add_host_events() {
  constexpr size_t kMostKept = 4'000'000;
  std::vector<Chore> chores;
  std::vector<std::optional<int64_t>> numbers;
  for (const Label& label : catalog.labels) {
    chores.push_back(chore_of(label));
    numbers.push_back(step_number(label));
  }
  size_t kept = 0;
  uint64_t steps = 0;
  for (const Track& track : catalog.tracks) {
    const Process& process = catalog.processes[track.process];
    HostSide& host = hosts_.at(process.group);
    for (uint64_t i = track.lanes.empty() ? 0 : track.lanes[0].first;
         !track.lanes.empty() && i < track.lanes.back().last && kept < kMostKept; ++i) {
      store.limit_memory(steps);
      const uint32_t label = store.label_number(i);
      if (chores[label] == Chore::none && !numbers[label]) continue;
      const Span span{store.start(i), store.start(i) + store.duration(i)};
      ++kept;
      if (chores[label] != Chore::none && !process.is_device)
        host.chores[static_cast<size_t>(chores[label])].add(span);
      if (!numbers[label] || (process.is_device && catalog.labels[label].category != "step"))
        continue;
      if (host.steps.size() < 100'000) host.steps.emplace(span.start, *numbers[label]);
      host.steps_end = std::max(host.steps_end, span.end);
    }
  }
  for (auto& [group, host] : hosts_) std::ranges::for_each(host.chores, &Spans::finish);
}

std::span<const Link> Launchers::linked(uint64_t event) {
  constexpr size_t kNear = 32;
  const uint64_t link = store_.link(event);
  if (link == 0) return {};
  const std::span<const Link> all = store_.links();
  const size_t first = last_ - std::min(last_, kNear);
  const std::span<const Link> near = all.subspan(first, std::min(2 * kNear, all.size() - first));
  const bool is_near = !near.empty() && near.front().link < link && link < near.back().link;
  const auto found = std::ranges::equal_range(is_near ? near : all, link, {}, &Link::link);
  last_ = found.begin() - all.begin();
  return {found.begin(), found.end()};
}

}  // namespace sonde::trace
