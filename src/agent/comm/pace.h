// Keeps a process's points of progress, evenly spaced and bounded in number.
#pragma once

#include "agent/comm/arena.h"

namespace sonde::agent::comm {

class PaceKeeper {
 public:
  void open(Arena& record, format::Pace::Source source);
  explicit operator bool() const { return pace_ != nullptr; }

  uint32_t steps() const { return pace_ != nullptr ? pace_->latest.steps : 0; }
  void add(const format::Pace::Point& point);

 private:
  void thin_out();

  format::Pace* pace_ = nullptr;
  format::Pace::Point next_recent_;
  int64_t interval_ns_ = 4'000'000;
  uint32_t phase_ = 0;
};

}  // namespace sonde::agent::comm
