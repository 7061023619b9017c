#include "job/rank_set.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "base/text.h"

namespace sonde::job {
namespace {

TEST(RankSet, AgreesWithAPlainSet) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::array<RankSet, 2> sets;
    std::array<std::set<int64_t>, 2> plain;
    for (int i = 0; i < 40; ++i) {
      const int64_t rank = random() % 32;
      sets[i % 2].add(rank);
      plain[i % 2].insert(rank);
    }
    std::vector<int64_t> rest;
    std::ranges::set_difference(plain[0], plain[1], std::back_inserter(rest));
    EXPECT_EQ(sets[0].without(sets[1]).text(), number_set(rest));
    EXPECT_EQ(sets[0].intersects(sets[1]), rest.size() < plain[0].size());
    EXPECT_EQ(sets[0].at(3), *std::next(plain[0].begin(), 3));
    sets[0].add(sets[1]);
    plain[0].merge(plain[1]);
    EXPECT_EQ(sets[0].size(), plain[0].size());
    EXPECT_EQ(sets[0], RankSet(std::vector(plain[0].begin(), plain[0].end())));
  }
}

TEST(RankSet, TakesNoAbsurdRank) { EXPECT_EQ((RankSet{-1, 3, INT64_MAX}).text(), "3"); }

}  // namespace
}  // namespace sonde::job
