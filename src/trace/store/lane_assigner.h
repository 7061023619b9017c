// Puts one track's events into lanes, so that those of a lane do not overlap. It also pairs
// begin and end events, and gives each flow's link to the slice that it points into.
#pragma once

#include <functional>
#include <vector>

#include "trace/model.h"

namespace sonde::trace {

// Outer slices first. Ends and beginnings at one time stay in the order of their file.
struct ByStart {
  static int64_t rank(const Event& e) {
    return e.phase == Phase::whole ? e.duration : e.phase == Phase::flow ? -1 : INT64_MAX;
  }
  bool operator()(const Event& a, const Event& b) const {
    return a.start != b.start ? a.start < b.start : rank(a) > rank(b);
  }
};

class LaneAssigner {
 public:
  // Events that fit in no lane go into the last one, where they may overlap.
  static constexpr size_t kMostLanes = 256;

  explicit LaneAssigner(std::function<void(size_t lane, const Event&)> emit)
      : emit_(std::move(emit)) {}

  // Events must come in the order of ByStart.
  void add(const Event& event);
  // Slices that have not ended last until `end`. Returns the number of lanes.
  size_t finish(int64_t end);

  size_t unmatched() const { return unmatched_; }

 private:
  struct LaneState {
    int64_t end = INT64_MIN;
    std::optional<Event> last;  // Held back, since a flow may yet point into it.
  };
  struct OpenSlice {
    Event event;
    size_t lane = 0;
  };

  size_t take_lane(int64_t start, int64_t end);
  void close(const Event& end);
  void bind(const Event& flow);

  std::function<void(size_t, const Event&)> emit_;
  std::vector<LaneState> lanes_;
  std::vector<OpenSlice> open_;
  size_t unmatched_ = 0;
};

}  // namespace sonde::trace
