#include "job/rank_set.h"

#include <fmt/core.h>

#include <algorithm>

namespace sonde::job {

RankSet::RankSet(std::vector<int64_t> ranks) {
  std::ranges::sort(ranks);
  for (const int64_t rank : ranks) add(rank);
}

RankSet RankSet::between(int64_t first, int64_t last) {
  RankSet set;
  set.add(Range{first, last});
  return set;
}

void RankSet::add(Range range) {
  range = {std::max<int64_t>(range.first, 0), std::min(range.last, kLargestJob - 1)};
  if (range.first > range.last) return;
  const auto begin = std::ranges::lower_bound(ranges_, range.first - 1, {}, &Range::last);
  const auto end = std::ranges::upper_bound(ranges_, range.last + 1, {}, &Range::first);
  if (begin != end)
    range = {std::min(range.first, begin->first), std::max(range.last, end[-1].last)};
  ranges_.insert(ranges_.erase(begin, end), range);
}

void RankSet::add(const RankSet& other) {
  for (const Range& range : other.ranges_) add(range);
}

RankSet RankSet::without(const RankSet& other) const {
  RankSet rest;
  for (Range range : ranges_) {
    auto hole = std::ranges::lower_bound(other.ranges_, range.first, {}, &Range::last);
    for (; hole != other.ranges_.end() && hole->first <= range.last; ++hole) {
      rest.add(Range{range.first, hole->first - 1});
      range.first = hole->last + 1;
    }
    rest.add(range);
  }
  return rest;
}

int64_t RankSet::size() const {
  int64_t count = 0;
  for (const Range& range : ranges_) count += range.last - range.first + 1;
  return count;
}

bool RankSet::contains(int64_t rank) const {
  const auto range = std::ranges::lower_bound(ranges_, rank, {}, &Range::last);
  return range != ranges_.end() && range->first <= rank;
}

bool RankSet::intersects(const RankSet& other) const {
  return std::ranges::any_of(ranges_, [&](const Range& range) {
    const auto next = std::ranges::lower_bound(other.ranges_, range.first, {}, &Range::last);
    return next != other.ranges_.end() && next->first <= range.last;
  });
}

std::optional<int64_t> RankSet::at(int64_t position) const {
  for (const Range& range : ranges_) {
    if (position >= 0 && position <= range.last - range.first) return range.first + position;
    position -= range.last - range.first + 1;
  }
  return std::nullopt;
}

std::string RankSet::text() const {
  std::string text;
  for (const Range& range : ranges_) {
    text += fmt::format("{}{}", text.empty() ? "" : ",", range.first);
    if (range.last != range.first) text += fmt::format("-{}", range.last);
  }
  return text;
}

}  // namespace sonde::job
