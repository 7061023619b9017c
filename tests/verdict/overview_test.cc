// The rank map, the graph of waits and the moments, from findings that are written out.
#include "verdict/findings.h"
#include "verdict/overview/moments.h"
#include "verdict/overview/rank_states.h"
#include "verdict/overview/wait_groups.h"
#include "verdict/write/links.h"

namespace sonde::verdict {
namespace {

class Overview : public Job {
 protected:
  // "2! | 0-1 > 2": "!" is a suspect, "~" a mixed group and "?>" an inferred wait.
  std::string graph() const {
    const std::vector<Finding> all = findings();
    const std::vector<WaitGroup> groups = group_waits(roster, all, judge(roster, all)).groups;
    std::string text;
    for (const WaitGroup& group : groups) {
      text += (text.empty() ? "" : " | ") + group.finding.subject.ranks.text();
      text.append(group.is_suspect ? "!" : "").append(group.is_mixed ? "~" : "");
      for (const size_t other : group.awaited)
        text += (group.is_inferred ? " ?> " : " > ") + groups[other].finding.subject.ranks.text();
    }
    return text;
  }

  std::string states() const {
    std::string text;
    for (const auto& [rank, state] : rank_states(roster, verdict()))
      text.append(text.empty() ? "" : " ").append(kRankStateNames[static_cast<size_t>(state)]);
    return text;
  }
};

TEST_F(Overview, AChainReadsFromItsEnd) {
  timed_out();
  add(Kind::waits_for_message, {0}).in("recv").awaits({1});
  add(Kind::waits_for_message, {1}).in("recv").awaits({3});
  add(Kind::waits_in_collective, {2}).in("barrier").awaits({0, 1, 3});
  add(Kind::stuck, {3}).line(7);
  EXPECT_EQ(graph(), "3! | 1 > 3 | 0 > 1 | 2 > 3 > 1 > 0");
  EXPECT_EQ(states(), "waiting waiting waiting suspect");
}

TEST_F(Overview, AStackAloneGivesAnInferredWait) {
  timed_out();
  waiting({0, 1, 3}, "allreduce");
  add(Kind::stuck, {2}).line(7);
  EXPECT_EQ(graph(), "2! | 0-1,3 ?> 2");
}

TEST_F(Overview, ALargeRingIsOneGroup) {
  roster.ranks = RankSet::between(0, (roster.size = 1000) - 1);
  timed_out();
  for (int64_t rank = 0; rank < 1000; ++rank)
    add(Kind::waits_for_message, {rank}).in("recv").line(9).awaits({(rank + 1) % 1000});
  EXPECT_EQ(graph(), "0-999!~ > 0-999");
}

TEST_F(Overview, NobodyIsASuspectWhereAllWaitAlike) {
  timed_out();
  waiting({0, 1, 2, 3}, "allreduce");
  EXPECT_EQ(graph(), "0-3");
  EXPECT_EQ(states().find("suspect"), std::string::npos);
}

TEST_F(Overview, ARankWithoutRecordsIsNotShownAsWell) {
  roster.ranks = {0, 1, 3};
  succeeded();
  EXPECT_EQ(states(), "finished finished unknown finished");
  EXPECT_EQ(graph(), "");
}

TEST_F(Overview, AHangBeginsWithItsFirstWaitAndNotWhenItIsSeen) {
  timed_out(60);
  add(Kind::stuck, {2}).line(7).at(59);
  FindingBuilder& wait = add(Kind::waits_in_collective, {0, 1, 3}).in("barrier").awaits({2}).at(59);
  ASSERT_EQ(moments_of(roster, verdict()).size(), 1U);
  wait.since(20);
  const std::vector<Moment> moments = moments_of(roster, verdict());
  ASSERT_EQ(moments.size(), 2U);
  EXPECT_EQ(moments[0].what, Moment::hung);
  EXPECT_EQ(moments[0].time_ns, FindingBuilder::time(20));
  EXPECT_EQ(moments[1].what, Moment::stopped);
}

TEST_F(Overview, LinksAreWordedAsTheirSentence) {
  const Finding& wait =
      add(Kind::collective_pending, {0, 1}).in("barrier").line(9).awaits({2}).finding;
  for (const Language language : {Language::english, Language::chinese}) {
    const std::string text = job::render(job::sentence_message(wait), language);
    std::string targets;
    for (const Link& link : links_of(job::sentence_message(wait), language)) {
      EXPECT_NE(text.find(link.text), std::string::npos) << link.text << " in " << text;
      targets += link.ranks.text() + link.source.file + ' ';
    }
    EXPECT_EQ(targets, "0-1 job.c 2 ");
  }
}

}  // namespace
}  // namespace sonde::verdict
