// Durations, in bounded memory. Percentiles are exact for few, and within 1% for many.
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
  int64_t least = INT64_MAX;
  int64_t most = 0;

 private:
  std::vector<int64_t> values_;
  std::vector<int64_t> buckets_;
};

}  // namespace sonde::trace
