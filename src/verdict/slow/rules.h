// The rules that find a job slow, and what they share.
#pragma once

#include "verdict/slow/slow.h"

namespace sonde::verdict::slow {

using job::Message;
using job::RankSet;
using Counter = record::ProcessSample;

// A part of the run, in fractions of each worker's own time, so that no two clocks are compared.
struct Part {
  double begin = 0;
  double end = 1;

  double size() const { return end - begin; }
};

int64_t time_at(const Worker& worker, double fraction);
double fraction_at(const Worker& worker, int64_t time_ns);
double seconds_of(const Worker& worker);

// Shares of a part's time, which add up to 1; or, once scaled, seconds.
struct Split {
  double waiting = 0;
  double cpu = 0;
  double queued = 0;
  double blocked = 0;

  Split operator-(const Split& other) const {
    return {waiting - other.waiting, cpu - other.cpu, queued - other.queued,
            blocked - other.blocked};
  }
  Split operator*(double factor) const {
    return {waiting * factor, cpu * factor, queued * factor, blocked * factor};
  }
  double own() const { return cpu + queued + blocked; }
};

Split split_of(const Worker& worker, Part part = {});

// For each second; 0 without samples.
double rate_of(const Worker& worker, Counter::Counter counter, Part part = {});

// The lower of the two in the middle.
double median(std::vector<double> values);

int64_t cores_of(const Performance& run, const std::string& host);
int64_t percent(double share);

// Some time of some workers that others, or they themselves, have not needed.
struct Comparison {
  struct Side {
    const Performance* run = nullptr;
    std::vector<const Worker*> workers;
    Part part;
    double steps = 1;  // By which its seconds are divided.
  };

  Side slow;
  Side usual;
};

// Sets the reason from what there is more of, and the place from the profile if there is one.
void explain_excess(const Comparison& comparison, Slow& slow);

// "it works more, in relax at slow.c:14".
Message why_message(const Slow& slow);

using Result = std::optional<Slow>;

Result find_bursts(const Performance& run);
Result find_straggler(const Performance& run);
Result find_contention(const Performance& run);
Result find_throttled_device(const Performance& run);
Result find_change(const Performance& run);
Result find_regression(const Performance& run, const Performance& baseline);
Result find_costly_communication(const Performance& run);
Result find_common_burden(const Performance& run);

RankSet ranks_of(const std::vector<const Worker*>& workers);
std::vector<const Worker*> all_workers(const Performance& run);
Message subject_of(const std::vector<const Worker*>& workers, const Performance& run);

}  // namespace sonde::verdict::slow
