#include "trace/store/lane_assigner.h"

#include <algorithm>
#include <utility>

namespace sonde::trace {

size_t LaneAssigner::take_lane(int64_t start, int64_t end) {
  size_t lane = 0;
  while (lane < lanes_.size() && lanes_[lane].end > start && lane + 1 < kMostLanes) ++lane;
  if (lane == lanes_.size()) lanes_.emplace_back();
  if (const std::optional<Event> last = std::exchange(lanes_[lane].last, {})) emit_(lane, *last);
  lanes_[lane].end = end;
  return lane;
}

void LaneAssigner::add(const Event& event) {
  constexpr size_t kMostOpen = 100'000;
  if (event.phase == Phase::end) return close(event);
  if (event.phase == Phase::flow) return bind(event);
  if (event.phase == Phase::begin && open_.size() < kMostOpen) {
    open_.push_back({event, take_lane(event.start, INT64_MAX)});
    return;
  }
  Event& placed = lanes_[take_lane(event.start, event.end())].last.emplace(event);
  if (event.phase == Phase::begin) placed.state = State::unfinished;
}

// Ends the open slice with the same label and value, which holds an asynchronous slice's id.
void LaneAssigner::close(const Event& end) {
  if (open_.empty()) {
    ++unmatched_;
    return;
  }
  const auto nearby = open_.rbegin() + std::min<ptrdiff_t>(std::ssize(open_), 1024);
  auto match = std::find_if(open_.rbegin(), nearby, [&](const OpenSlice& open) {
    return open.event.label == end.label && open.event.value == end.value;
  });
  if (match == nearby) match = open_.rbegin();
  Event& event = match->event;
  event.duration = end.start - event.start;
  event.value = -1;
  if (event.args == 0) event.args = end.args;
  lanes_[match->lane].end = end.start;
  emit_(match->lane, event);
  open_.erase(std::next(match).base());
}

void LaneAssigner::bind(const Event& flow) {
  Event* target = open_.empty() ? nullptr : &open_.back().event;
  for (LaneState& lane : lanes_) {
    if (lane.last && lane.end >= flow.start &&
        (target == nullptr || lane.last->start >= target->start))
      target = &*lane.last;
  }
  if (target != nullptr && target->link == 0) target->link = flow.link;
}

size_t LaneAssigner::finish(int64_t end) {
  for (size_t lane = 0; lane < lanes_.size(); ++lane) {
    if (lanes_[lane].last) emit_(lane, *lanes_[lane].last);
  }
  unmatched_ += open_.size();
  while (!open_.empty()) {
    open_.back().event.state = State::unfinished;
    close({.start = end, .value = open_.back().event.value, .label = open_.back().event.label});
  }
  return lanes_.size();
}

}  // namespace sonde::trace
