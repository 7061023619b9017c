#include "agent/comm/pace.h"

#include <utility>

#include "agent/system.h"

namespace sonde::agent::comm {

void PaceKeeper::open(Arena& record, format::Pace::Source source) {
  pace_ = record.add<format::Pace>();
  if (pace_ != nullptr) pace_->source = source;
}

void PaceKeeper::add(const format::Pace::Point& point) {
  if (pace_ == nullptr) return;
  phase_ |= point.phase;
  pace_->latest = point;
  pace_->latest.phase = phase_;
  if (point.wall_ns - next_recent_.wall_ns >= kSecond)
    pace_->recent = std::exchange(next_recent_, point);
  if (pace_->count > 0 && point.wall_ns - pace_->points[pace_->count - 1].wall_ns < interval_ns_)
    return;
  pace_->points[pace_->count] = pace_->latest;
  phase_ = 0;
  if (++pace_->count == pace_->points.size()) thin_out();
}

// Points that are far apart already, as around a long step, all stay.
void PaceKeeper::thin_out() {
  auto& points = pace_->points;
  while (pace_->count > points.size() * 3 / 4) {
    interval_ns_ += interval_ns_ / 2;
    uint32_t kept = 1;
    for (uint32_t i = 1; i < pace_->count; ++i) {
      phase_ |= points[i].phase;
      if (points[i].wall_ns - points[kept - 1].wall_ns < interval_ns_) continue;
      points[kept] = points[i];
      points[kept++].phase = std::exchange(phase_, 0);
    }
    pace_->count = kept;
  }
}

}  // namespace sonde::agent::comm
