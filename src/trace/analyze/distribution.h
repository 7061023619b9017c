// A histogram of durations. Percentiles are exact up to 4096 values, and within 1% beyond.
#pragma once

#include <vector>

#include "trace/model.h"

namespace sonde::trace {

class Distribution {
 public:
  void add(int64_t ns);
  // By nearest rank.
  int64_t percentile(int percent);

  int64_t count = 0;
  int64_t total = 0;
  int64_t min = INT64_MAX;
  int64_t max = 0;

 private:
  std::vector<int64_t> values_;
  std::vector<int64_t> buckets_;
};

}  // namespace sonde::trace
