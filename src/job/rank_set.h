#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

namespace sonde::job {

// Ranks at or above this are taken for damage.
constexpr int64_t kLargestJob = int64_t{1} << 22;

// A set of ranks, kept as ranges, so that "all but one" of a large job is small.
class RankSet {
 public:
  struct Range {
    int64_t first = 0;
    int64_t last = 0;

    auto operator<=>(const Range&) const = default;
  };

  RankSet() = default;
  RankSet(std::initializer_list<int64_t> ranks) : RankSet(std::vector(ranks)) {}
  explicit RankSet(std::vector<int64_t> ranks);
  static RankSet between(int64_t first, int64_t last);
  static RankSet of(std::optional<int64_t> rank) { return rank ? RankSet{*rank} : RankSet(); }

  // Takes constant time for ranks that come in ascending order.
  void add(int64_t rank) { add(Range{rank, rank}); }
  void add(const RankSet& other);
  RankSet without(const RankSet& other) const;

  bool empty() const { return ranges_.empty(); }
  int64_t size() const;
  bool contains(int64_t rank) const;
  bool intersects(const RankSet& other) const;
  // Neither may be asked of an empty set.
  int64_t first() const { return ranges_.front().first; }
  int64_t last() const { return ranges_.back().last; }
  // The rank at this position in ascending order, as a rank within a group is.
  std::optional<int64_t> at(int64_t position) const;

  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (const Range& range : ranges_) {
      for (int64_t rank = range.first; rank <= range.last; ++rank) visit(rank);
    }
  }

  // "0-2,4".
  std::string text() const;

  auto operator<=>(const RankSet&) const = default;

 private:
  void add(Range range);

  std::vector<Range> ranges_;  // Ascending, and never adjacent.
};

}  // namespace sonde::job
