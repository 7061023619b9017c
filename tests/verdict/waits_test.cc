// Steps 3 and 4, where ranks wait.
#include "verdict/findings.h"

namespace sonde::verdict {
namespace {

class Hangs : public Job {
 protected:
  void SetUp() override { timed_out(); }
};
using Dumps = Job;
using Kills = Job;

TEST_F(Hangs, TheRankThatWaitsForNobodyIsTheCause) {
  add(Kind::stuck, {2}).line(5).since(0).at(60);
  waiting({0, 1}, "allreduce");
  waiting({3}, "recv");
  EXPECT_EQ(answer(), "hang certain 2 stuck");
  EXPECT_EQ(victims(), "0-1,3");
}

TEST_F(Hangs, ARankThatComputesMayOnlyBeSlow) {
  add(Kind::spinning, {2}).line(5);
  waiting({0, 1, 3}, "allreduce");
  EXPECT_EQ(answer(), "hang likely 2 spinning");
}

TEST_F(Hangs, AMissingRankIsNotAccusedAndCostsCertainty) {
  add(Kind::stuck, {2}).line(5).since(0).at(60);
  add(Kind::unheard, {3});
  waiting({0, 1}, "allreduce");
  EXPECT_EQ(answer(), "hang likely 2 stuck");
}

TEST_F(Hangs, AMissingRankMayBeTheOneThatAllWaitFor) {
  add(Kind::unheard, {3});
  waiting({0, 1, 2}, "recv");
  EXPECT_EQ(answer(), "hang unknown -");
  EXPECT_TRUE(verdict().cycle.empty());
}

TEST_F(Hangs, ARankThatWritesIsNotAccused) {
  add(Kind::working, {0}).line(5);
  waiting({1, 2, 3}, "barrier");
  EXPECT_EQ(answer(), "hang unknown -");
}

TEST_F(Hangs, RanksThatPollBesideAWritingOneAreNotAccused) {
  add(Kind::working, {0}).line(5);
  each(Kind::stuck, {1, 2, 3}, [](auto& rank) { rank.line(9); });
  EXPECT_EQ(answer(), "hang unknown - stuck");
}

TEST_F(Hangs, RanksThatAreAllStuckAlikeHaveNoCulprit) {
  each(Kind::stuck, {0, 1, 2, 3}, [](auto& rank) { rank.line(9); });
  EXPECT_EQ(answer(), "hang likely - stuck");
}

TEST_F(Hangs, TheOddOneOutOfAnUnknownWaitIsTheSuspect) {
  each(Kind::stuck, {0, 1, 3}, [](auto& rank) { rank.line(9); });
  add(Kind::stuck, {2}).line(5);
  EXPECT_EQ(answer(), "hang likely 2 stuck");
}

TEST_F(Hangs, ARankIsFollowedIntoItsWorker) {
  add(Kind::waits_for_worker, {1}).awaits_process(77).line(9);
  add(Kind::stuck, {1}).helper(77).line(5).since(0).at(60);
  waiting({0, 2, 3}, "allreduce");
  EXPECT_EQ(answer(), "hang certain 1 stuck");
  EXPECT_EQ(verdict().victims[0].kind, Kind::waits_for_worker);
}

TEST_F(Hangs, AStuckSystemProgramIsShownWithItsParentsLine) {
  roster = {};
  add(Kind::stuck).pid(8).since(0).at(50);
  add(Kind::waits_for_child).pid(7).line(18);
  timed_out();
  EXPECT_EQ(answer(), "hang certain - stuck waits-for-child");
}

TEST_F(Hangs, ALocksHolderIsTheCause) {
  add(Kind::waits_for_lock, {1}).awaits({3}).line(9);
  add(Kind::stuck, {3}).line(5);
  waiting({0, 2}, "allreduce");
  EXPECT_EQ(answer(), "hang likely 3 stuck");
}

TEST_F(Hangs, AHolderThatWaitsForTheOthersIsInADeadlock) {
  each(Kind::waits_for_lock, {0, 1, 2}, [](auto& rank) { rank.awaits({3}).line(9); });
  waiting({3}, "barrier");
  EXPECT_EQ(answer(), "hang likely 3 waits-in-collective waits-for-lock");
  EXPECT_EQ(verdict().cycle.text(), "0-3");
}

TEST_F(Hangs, AMutexCycleIsCertain) {
  add(Kind::deadlocked, {1});
  add(Kind::stuck, {2}).line(5);
  waiting({0, 3}, "allreduce");
  EXPECT_EQ(answer(), "hang certain 1 deadlocked");
  EXPECT_EQ(verdict().cycle.text(), "1");
}

TEST_F(Hangs, ALoneRankOnTheDeviceIsTheSuspect) {
  add(Kind::waits_for_device, {1}).line(5);
  waiting({0, 2, 3}, "allreduce");
  EXPECT_EQ(answer(), "hang likely 1 waits-for-device");
}

TEST_F(Hangs, TheLaunchOfTheKernelThatARankWaitsForIsACauseToo) {
  add(Kind::waits_for_device, {1}).line(5);
  add(Kind::kernel_unfinished, {1}).line(4);
  waiting({0, 2, 3}, "allreduce");
  EXPECT_EQ(verdict().causes.at(1).site.line, 4);
}

TEST_F(Hangs, ARankThatQueuedAnotherCollectiveGetsTheLineOfItsStack) {
  add(Kind::mismatched, {0});
  add(Kind::waits_in_collective, {0}).line(7);
  add(Kind::collective_pending, {1, 2, 3}).awaits({0});
  EXPECT_EQ(verdict().rank, 0);
  EXPECT_EQ(verdict().causes.at(1).site.line, 7);
}

TEST_F(Kills, AWaitOfAMomentIsNoHangInAJobThatWasKilled) {
  add(Kind::job_lost, {});
  add(Kind::waits_in_collective, {0}).awaits({1});
  EXPECT_EQ(verdict().outcome, Outcome::killed);
}

TEST_F(Hangs, RanksOnTheDeviceAreVictimsOfAStuckOne) {
  each(Kind::waits_for_device, {0, 2, 3}, [](auto& rank) { rank.line(9); });
  add(Kind::stuck, {1}).line(5);
  EXPECT_EQ(answer(), "hang likely 1 stuck");
}

TEST_F(Hangs, WhereAllWaitOnTheDeviceDumpsAreAskedFor) {
  each(Kind::waits_for_device, {0, 1, 2, 3}, [](auto& rank) { rank.line(9); });
  EXPECT_EQ(answer(), "hang unknown - waits-for-device");
  EXPECT_EQ(verdict().advice.at(0).key, "doubt.queued.advice");
}

TEST_F(Hangs, ADeviceErrorExplainsItsRanksHang) {
  add(Kind::printed_device_error, {2});
  add(Kind::stuck, {2}).line(5);
  waiting({0, 1, 3}, "allreduce");
  EXPECT_EQ(answer(), "hang likely 2 printed-device-error stuck");
}

TEST_F(Hangs, ARingOfReceivesIsADeadlock) {
  waiting({0, 1, 2, 3}, "recv");
  EXPECT_EQ(answer(), "hang likely - receives-deadlock");
  EXPECT_EQ(verdict().cycle.text(), "0-3");
}

TEST_F(Hangs, TwoSendsAndNoReceiveAreADeadlock) {
  waiting({1, 2}, "send");
  waiting({0, 3}, "barrier");
  EXPECT_EQ(verdict().cycle.text(), "1-2");
}

TEST_F(Hangs, ALoneReceiverMayBeTheVictim) {
  waiting({3}, "recv");
  waiting({0, 1, 2}, "barrier");
  EXPECT_EQ(answer(), "hang unknown -");
}

TEST_F(Hangs, ALoneRankInACollectiveMayBeTheVictimOfASubgroup) {
  waiting({2}, "allreduce");
  waiting({0, 1, 3}, "barrier");
  EXPECT_EQ(answer(), "hang unknown - different-collective");
}

TEST_F(Hangs, ALoneRankInABarrierIsOutOfTurn) {
  waiting({2}, "barrier");
  waiting({0, 1, 3}, "allreduce");
  EXPECT_EQ(answer(), "hang likely 2 different-collective");
}

TEST_F(Hangs, ALoneRankInFinalizeLeftEarly) {
  waiting({2}, "finalize");
  waiting({0, 1, 3}, "barrier");
  EXPECT_EQ(answer(), "hang likely 2 different-collective");
}

TEST_F(Hangs, ALoneRankAheadOfReceiversSkippedItsSend) {
  waiting({3}, "barrier");
  waiting({0, 1, 2}, "recv");
  EXPECT_EQ(answer(), "hang likely 3 gone-ahead");
}

TEST_F(Hangs, ALoneRankAtAnotherCallOfTheCollectiveIsTheSuspect) {
  waiting({1}, "allreduce", 5);
  waiting({0, 2, 3}, "allreduce");
  EXPECT_EQ(answer(), "hang likely 1 different-site");
}

TEST_F(Hangs, ARootMayCallFromAnotherPlace) {
  waiting({0}, "bcast", 5);
  waiting({1, 2, 3}, "bcast");
  EXPECT_EQ(answer(), "hang unknown -");
}

TEST_F(Dumps, AllRanksInOneUnfinishedCollectiveHang) {
  add(Kind::collective_pending, {0, 1, 2, 3});
  EXPECT_EQ(answer(), "hang unknown -");
}

TEST_F(Dumps, AChainOfGroupsIsFollowedToItsEnd) {
  add(Kind::collective_pending, {0, 1}).awaits({2});
  add(Kind::never_queued, {2});
  add(Kind::collective_pending, {2}).awaits({3}).line(5);
  add(Kind::never_queued, {3});
  EXPECT_EQ(answer(), "hang certain 3 never-queued");
  EXPECT_EQ(victims(), "0-2");
}

TEST_F(Dumps, AStackGivesTheLineOfTheRankThatNeverQueued) {
  add(Kind::collective_pending, {0, 1, 2}).awaits({3});
  add(Kind::never_queued, {3});
  add(Kind::stuck, {3}).line(5);
  add(Kind::stuck, {1}).line(9);
  EXPECT_EQ(verdict().causes.at(0).site.line, 5);
}

TEST_F(Dumps, ACyclesOddOneOutIsTheSuspect) {
  add(Kind::collective_pending, {0, 2}).awaits({1}).line(9);
  add(Kind::collective_pending, {1}).awaits({0, 2}).line(5);
  add(Kind::collective_pending, {3}).awaits({2}).line(7);
  EXPECT_EQ(answer(), "hang likely 1 collective-pending");
  EXPECT_EQ(verdict().cycle.text(), "0-2");
}

TEST_F(Dumps, AMissingDumpAccusesNobody) {
  add(Kind::collective_pending, {0, 1, 2}).awaits({3});
  add(Kind::undumped, {3});
  EXPECT_EQ(answer(), "hang unknown - undumped");
}

}  // namespace
}  // namespace sonde::verdict
