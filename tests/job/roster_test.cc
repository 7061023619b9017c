#include "job/roster.h"

#include <gtest/gtest.h>

namespace sonde::job {
namespace {

constexpr int kSlurm = 1;
constexpr int kMpi = 2;

// Each process's rank, with a ' for a helper, and after an @ its attempt if that is not the first.
std::string ranks(const std::vector<Claim>& claims) {
  std::string text;
  for (const Identity& identity : make_roster(claims).second) {
    text += text.empty() ? "" : " ";
    text += identity.rank ? std::to_string(*identity.rank) : "-";
    if (identity.is_helper) text += '\'';
    if (identity.attempt > 0) text += '@' + std::to_string(identity.attempt);
  }
  return text;
}

Claim mpi_rank(int64_t pid, int64_t parent, int64_t rank, int64_t start, int64_t end) {
  return {"a", pid, parent, start, end, rank, {}, {}, kMpi};
}

TEST(Roster, SlurmsRanksAroundTorchrunAreNodes) {
  EXPECT_EQ(ranks({{.host = "b", .pid = 1, .rank = 1, .depth = kSlurm},
                   {.host = "b",
                    .pid = 2,
                    .parent = 1,
                    .rank = 2,
                    .local_rank = 0,
                    .depth = kFrameworkDepth},
                   {.host = "b",
                    .pid = 3,
                    .parent = 1,
                    .rank = 3,
                    .local_rank = 1,
                    .depth = kFrameworkDepth}}),
            "- 2 3");
}

TEST(Roster, WorkersUnderOneTaskAreNumberedByTask) {
  std::vector<Claim> claims;
  for (const auto& [host, task] : {std::pair("a", 0), {"b", 1}}) {
    claims.push_back({.host = host, .pid = 1, .rank = task, .depth = kSlurm});
    for (const int local : {0, 1, 2})
      claims.push_back({.host = host,
                        .pid = 2 + local,
                        .parent = 1,
                        .rank = task,
                        .local_rank = local,
                        .depth = kSlurm});
  }
  EXPECT_EQ(ranks(claims), "- 0 1 2 - 3 4 5");
}

TEST(Roster, ALocalRankBesideALaunchersRankChangesNothing) {
  EXPECT_EQ(ranks({{.host = "b", .pid = 1, .rank = 6, .local_rank = 0, .depth = kSlurm},
                   {.host = "b", .pid = 2, .rank = 7, .local_rank = 1, .depth = kSlurm}}),
            "6 7");
}

TEST(Roster, LightningsParentIsItsNodesFirstRank) {
  EXPECT_EQ(ranks({{.host = "b", .pid = 1, .local_rank = 0, .node_rank = 1},
                   {.host = "b", .pid = 2, .parent = 1, .local_rank = 1, .node_rank = 1},
                   {.host = "b", .pid = 3, .parent = 1},
                   {.host = "b", .pid = 4, .parent = 1, .local_rank = 0, .node_rank = 1}}),
            "2 3 2' 2'");
}

TEST(Roster, NodesWithoutANumberAreAGuess) {
  const std::vector<Claim> claims = {{.host = "b", .pid = 1, .local_rank = 0},
                                     {.host = "a", .pid = 1, .local_rank = 0}};
  EXPECT_EQ(ranks(claims), "1 0");
  EXPECT_TRUE(make_roster(claims).first.has_guessed_nodes);
}

TEST(Roster, AScriptThatSetsEachChildsRankHasNone) {
  EXPECT_EQ(
      ranks({{.host = "a", .pid = 1, .rank = 1, .depth = kFrameworkDepth, .has_changed_rank = true},
             {.host = "a", .pid = 2, .parent = 1, .rank = 0, .depth = kFrameworkDepth},
             {.host = "a",
              .pid = 3,
              .parent = 1,
              .rank = 1,
              .depth = kFrameworkDepth,
              .is_inherited = true}}),
      "- 0 1");
}

TEST(Roster, ARankThatStartsAgainBeginsAnAttempt) {
  EXPECT_EQ(ranks({mpi_rank(2, 1, 0, 10, 20), mpi_rank(3, 1, 1, 11, 20), mpi_rank(5, 1, 1, 30, 40),
                   mpi_rank(4, 1, 0, 31, 40)}),
            "0 1 1@1 0@1");
}

TEST(Roster, ALargerLaunchIsOneAttempt) {
  EXPECT_EQ(
      ranks({mpi_rank(2, 1, 0, 10, 20), mpi_rank(7, 6, 1, 30, 40), mpi_rank(8, 6, 0, 31, 40)}),
      "0 1@1 0@1");
}

TEST(Roster, LaunchesSideBySideAreNoAttempts) {
  EXPECT_EQ(ranks({mpi_rank(2, 1, 0, 10, 50), mpi_rank(7, 6, 0, 11, 50)}), "0 0");
}

TEST(Roster, APidCountsOnlyWithItsHost) {
  const std::vector<Claim> claims = {{.host = "a.site", .pid = 7, .rank = 0, .depth = kMpi},
                                     {.host = "b.site", .pid = 7, .rank = 1, .depth = kMpi},
                                     {.host = "b.site", .pid = 8, .rank = 2, .depth = kMpi}};
  const Roster roster = make_roster(claims).first;
  EXPECT_EQ(roster.find("b", 7)->rank, 1);
  EXPECT_EQ(roster.find("", 7), nullptr);
  EXPECT_EQ(roster.find("a", 8), nullptr);
}

}  // namespace
}  // namespace sonde::job
