#pragma once

#include <algorithm>
#include <cstdint>
#include <queue>
#include <vector>

namespace sonde {

struct Range {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool contains(uint64_t address) const { return begin <= address && address < end; }
  uint64_t size() const { return end - begin; }
};

// Maps addresses to numbers. Where the given intervals overlap, the highest number wins.
class IntervalMap {
 public:
  struct Interval : Range {
    uint32_t value = 0;
  };

  IntervalMap() = default;

  explicit IntervalMap(std::vector<Interval> intervals) {
    std::ranges::sort(intervals, {}, &Interval::begin);
    const auto weaker = [](const Interval& a, const Interval& b) { return a.value < b.value; };
    std::priority_queue<Interval, std::vector<Interval>, decltype(weaker)> open;
    uint64_t at = 0;
    for (auto next = intervals.begin(); next != intervals.end() || !open.empty();) {
      if (open.empty()) at = next->begin;
      while (next != intervals.end() && next->begin <= at) open.push(*next++);
      while (!open.empty() && open.top().end <= at) open.pop();
      if (open.empty()) continue;
      const uint64_t end = std::min(open.top().end, next == intervals.end() ? ~0UL : next->begin);
      append({{at, end}, open.top().value});
      at = end;
    }
    pieces_.shrink_to_fit();
  }

  // Disjoint and ascending.
  const std::vector<Interval>& pieces() const { return pieces_; }

  // The piece that holds `address`, or else the first one above it.
  auto at_or_after(uint64_t address) const {
    return std::ranges::upper_bound(pieces_, address, {}, &Interval::end);
  }

  const Interval* find(uint64_t address) const {
    const auto piece = at_or_after(address);
    return piece != pieces_.end() && piece->contains(address) ? &*piece : nullptr;
  }

 private:
  void append(const Interval& piece) {
    if (!pieces_.empty() && pieces_.back().end == piece.begin &&
        pieces_.back().value == piece.value) {
      pieces_.back().end = piece.end;
    } else {
      pieces_.push_back(piece);
    }
  }

  std::vector<Interval> pieces_;
};

}  // namespace sonde
