#include "trace/store/lane_assigner.h"

#include <algorithm>
#include <utility>

namespace sonde::trace {

size_t Stacker::take_lane(int64_t start, int64_t end) {
  size_t lane = 0;
  while (lane < rows_.size() && rows_[lane].end > start && lane + 1 < kMostLanes) ++lane;
  if (lane == rows_.size()) rows_.emplace_back();
  if (const std::optional<Event> last = std::exchange(rows_[lane].last, {})) emit_(lane, *last);
  rows_[lane].end = end;
  return lane;
}

void Stacker::add(const Event& event) {
  constexpr size_t kMostOpen = 100'000;
  if (event.phase == Phase::end) return close(event);
  if (event.phase == Phase::flow) return bind(event);
  if (event.phase == Phase::begin && open_.size() < kMostOpen) {
    open_.push_back({event, take_lane(event.start, INT64_MAX)});
    return;
  }
  Event& placed = rows_[take_lane(event.start, event.end())].last.emplace(event);
  if (event.phase == Phase::begin) placed.state = State::unfinished;
}

// An asynchronous slice has its id as its value.
void Stacker::close(const Event& end) {
  if (open_.empty()) {
    ++unmatched_;
    return;
  }
  const auto nearby = open_.rbegin() + std::min<ptrdiff_t>(std::ssize(open_), 1024);
  auto match = std::find_if(open_.rbegin(), nearby, [&](const Open& open) {
    return open.event.label == end.label && open.event.value == end.value;
  });
  if (match == nearby) match = open_.rbegin();
  Event& event = match->event;
  event.duration = end.start - event.start;
  event.value = -1;
  if (event.args == 0) event.args = end.args;
  rows_[match->lane].end = end.start;
  emit_(match->lane, event);
  open_.erase(std::next(match).base());
}

void Stacker::bind(const Event& flow) {
  Event* target = open_.empty() ? nullptr : &open_.back().event;
  for (Row& row : rows_) {
    if (row.last && row.end >= flow.start &&
        (target == nullptr || row.last->start >= target->start))
      target = &*row.last;
  }
  if (target != nullptr && target->link == 0) target->link = flow.link;
}

size_t Stacker::finish(int64_t end) {
  for (size_t lane = 0; lane < rows_.size(); ++lane) {
    if (rows_[lane].last) emit_(lane, *rows_[lane].last);
  }
  unmatched_ += open_.size();
  while (!open_.empty()) {
    open_.back().event.state = State::unfinished;
    close({.start = end, .value = open_.back().event.value, .label = open_.back().event.label});
  }
  return rows_.size();
}

}  // namespace sonde::trace
