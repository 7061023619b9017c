// What a profiler has worked out itself, or has recorded without a place on the timeline.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sonde::trace {

// Of all the collectives of one rank. The rest of their time, they were idle.
struct CollectiveTimes {
  std::optional<int64_t> rank;
  int64_t elapsed = 0;
  int64_t transit = 0;
  int64_t waiting = 0;
  int64_t bytes = 0;
};

inline int64_t idle_of(const CollectiveTimes& times) {
  return static_cast<int64_t>(std::clamp(static_cast<double>(times.elapsed) -
                                             static_cast<double>(times.transit) -
                                             static_cast<double>(times.waiting),
                                         0.0, 9e18));
}

struct LinkUse {
  int64_t from = 0;
  int64_t to = 0;
  std::string transport;
  int64_t bytes = 0;
  int64_t time = 0;

  double gb_per_s() const {
    return time > 0 ? static_cast<double>(bytes) / static_cast<double>(time) : 0;
  }
};

// The live blocks that one stack has allocated.
struct MemoryHolder {
  std::vector<std::string> stack;  // Innermost first; empty if none was recorded.
  std::string place;               // The innermost of them that is the user's.
  int64_t bytes = 0;
  int64_t blocks = 0;
};

// One device's share of a snapshot of PyTorch's allocator.
struct MemoryUse {
  std::optional<int64_t> rank;
  int64_t device = 0;
  int64_t segments = 0;
  int64_t reserved = 0;
  int64_t allocated = 0;
  int64_t largest_free = 0;
  int64_t history = 0;  // Entries.
  int64_t peak = 0;     // Allocated, as far back as those go.
  int64_t failures = 0;
  std::vector<MemoryHolder> holders;  // The largest first.
};

struct Reported {
  int64_t world_size = 0;  // 0 if no file says.
  std::vector<CollectiveTimes> collectives;
  std::vector<LinkUse> links;
  std::vector<MemoryUse> memory;
};

}  // namespace sonde::trace
