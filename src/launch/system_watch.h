// Looks at the job's processes from outside, about once a second, and keeps the system file.
#pragma once

#include <chrono>
#include <map>

#include "system/journal.h"
#include "system/probe.h"

namespace sonde::launch {

class SystemWatch {
 public:
  explicit SystemWatch(const std::string& folder);

  // Looks at `root` and those below it, if that is due. The more `sonde run`s a node has, the more
  // seldom each writes.
  void look(int root, int64_t progress, int32_t neighbours);
  std::chrono::duration<double> time_to_next() const;
  void make_due() { next_ = {}; }
  void flush();

  // The latest stretch in which each process stood still. That tells a rank that has been stuck for
  // minutes from one that was caught in a short sleep.
  std::vector<record::Idle> idle_stretches() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Watched {
    system::ProcessProbe probe;
    int64_t seen_ns = 0;
    int64_t busy_ns = 0;    // When it was last found at work.
    int64_t judged_ns = 0;  // The start of the stretch that is judged next, and its CPU time then.
    int64_t judged_cpu_ns = 0;
    record::Idle idle;
  };

  static void follow_idleness(Watched& watched, const record::ProcessSample& sample,
                              int64_t now_ns);

  system::Journal journal_;
  std::map<int, Watched> watched_;
  record::NodeSample node_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_ = start_ + std::chrono::milliseconds(100);
  Clock::time_point probed_;
  Clock::time_point flushed_ = start_;
};

}  // namespace sonde::launch
