#include "trace/analyze/distribution.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace sonde::trace {
namespace {

constexpr size_t kMostExact = 4096;
constexpr int kBits = 6;  // Each doubling has 64 buckets.

size_t bucket_of(uint64_t ns) {
  const int shift = std::max(0, static_cast<int>(std::bit_width(ns)) - kBits - 1);
  return (shift << kBits) + (ns >> shift);
}

int64_t middle_of(size_t bucket) {
  const int shift = std::max(0, static_cast<int>(bucket >> kBits) - 1);
  return ((bucket - (shift << kBits)) << shift) + (int64_t{1} << shift) / 2;
}

}  // namespace

void Distribution::add(int64_t ns) {
  ns = std::max<int64_t>(ns, 0);
  accumulate(total, ns);
  min = std::min(min, ns);
  max = std::max(max, ns);
  if (++count <= static_cast<int64_t>(kMostExact)) return values_.push_back(ns);
  if (buckets_.empty()) {
    buckets_.resize(bucket_of(INT64_MAX) + 1);
    for (const int64_t value : std::exchange(values_, {})) ++buckets_[bucket_of(value)];
  }
  ++buckets_[bucket_of(ns)];
}

int64_t Distribution::percentile(int percent) {
  int64_t rank = (count * percent + 99) / 100;
  if (!values_.empty()) {
    std::ranges::nth_element(values_, values_.begin() + rank - 1);
    return values_[rank - 1];
  }
  size_t bucket = 0;
  while (bucket < buckets_.size() && (rank -= buckets_[bucket]) > 0) ++bucket;
  return count == 0 ? 0 : std::clamp(middle_of(bucket), min, max);
}

}  // namespace sonde::trace
