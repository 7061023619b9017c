// Notes from outside when the job's processes stand still. That tells a rank that has been stuck
// for minutes from one that was caught in a short sleep.
#pragma once

#include <map>
#include <vector>

#include "record/format.h"

namespace sonde::launch {

class IdleWatch {
 public:
  // Looks at `root` and those below it, unless it has just done so.
  void sample(int root);

  // The latest idle stretch of each process that has had one.
  std::vector<record::Idle> stretches() const;

 private:
  struct Reading {
    int64_t time_ns = 0;
    int64_t cpu_ns = 0;
    int64_t idle_since_ns = 0;
    record::Idle latest;
  };

  void read(int pid, int64_t now);

  std::map<int, Reading> readings_;
  int64_t next_ns_ = 0;
};

}  // namespace sonde::launch
