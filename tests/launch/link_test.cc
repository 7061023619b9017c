#include <gtest/gtest.h>

#include "launch/collect.h"
#include "launch/silence.h"
#include "record/secrets.h"

namespace sonde::launch {
namespace {

TEST(StoreAddress, HasItsParts) {
  const StoreAddress full = StoreAddress::parse("redis://me:p%40s@s@[::1]:7000/3");
  EXPECT_EQ(std::tuple(full.user, full.password, full.host, full.port, full.database),
            std::tuple("me", "p@s@s", "::1", 7000, 3));
  EXPECT_EQ(StoreAddress::parse("redis://secret@cache").password, "secret");
  EXPECT_EQ(StoreAddress::parse("valkey://cache/").port, 6379);
  for (const char* bad :
       {"cache:1", "redis://", "redis://a:0", "redis://a:99999", "redis://a/b", "rediss://a"})
    EXPECT_THROW(StoreAddress::parse(bad), UsageError) << bad;
}

TEST(StoreAddress, IsRecordedWithoutItsPassword) {
  std::string words = "run --store=redis://u:pw@h redis://h2 me@home";
  record::hide_passwords(words);
  EXPECT_EQ(words, "run --store=redis://****@h redis://h2 me@home");
}

TEST(HostList, IsExpandedAsSlurmDoes) {
  EXPECT_EQ(expand_hosts("n[08-10,7]-ib,a\r\nb, a"),
            (std::vector<std::string>{"n08-ib", "n09-ib", "n10-ib", "n7-ib", "a", "b"}));
  for (const char* bad : {"", "-oProxyCommand=x", "n[1-", "n]1[", "n[a]", "n[0-999999999]"})
    EXPECT_THROW(expand_hosts(bad), UsageError) << bad;
}

NodeState node_with(const job::RankSet& ranks) {
  return {.host = "a", .job_size = 4, .ranks = ranks, .seen = ranks};
}

TEST(RollCall, AllRanksMustBeSeen) {
  EXPECT_EQ(find_blindness({{node_with({0, 1}), node_with({2, 3})}}, "").why, "");
  EXPECT_NE(find_blindness({{node_with({0, 1})}}, "").why.find("ranks 2-3"), std::string::npos);
  EXPECT_EQ(find_blindness({{node_with({0, 1})}}, "it is down").why, "it is down");
  EXPECT_TRUE(find_blindness({{node_with({0, 1})}, {node_with({2, 3})}}, "").has_lost_nodes);
  NodeState partly = node_with({0, 1, 2, 3});
  partly.seen = {1, 2, 3};
  EXPECT_NE(find_blindness({{partly}}, "").why.find("rank 0"), std::string::npos);
  partly.phase = NodeState::ended;
  EXPECT_EQ(find_blindness({{partly}}, "").why, "");
}

TEST(NodeState, ANameThatLeavesTheFolderIsRefused) {
  NodeState state = node_with({1});
  for (const char* name : {"..", "a/b", ".a"}) {
    state.name = name;
    EXPECT_FALSE(parse_node_state(to_text(state)));
  }
  state.name = "a.b-1";
  EXPECT_EQ(parse_node_state(to_text(state)), state);
}

}  // namespace
}  // namespace sonde::launch
