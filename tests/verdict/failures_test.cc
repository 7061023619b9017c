// Step 3, where something has failed.
#include "verdict/findings.h"

namespace sonde::verdict {
namespace {

class Failures : public Job {
 protected:
  void SetUp() override { failed(); }
};
using Logs = Job;

TEST_F(Failures, ACrashOutranksALoggedError) {
  add(Kind::printed_exception, {0});
  add(Kind::crashed, {2}).line(5).at(10);
  waiting({0, 1, 3}, "allreduce");
  EXPECT_EQ(answer(), "crash certain 2 crashed");
  EXPECT_EQ(victims(), "0-1,3");
}

TEST_F(Failures, TheFirstOnOneHostIsTheCause) {
  add(Kind::crashed, {0}).line(9).at(10.1);
  add(Kind::exited, {3}).line(5).at(10);
  EXPECT_EQ(answer(), "error certain 3 exited");
  EXPECT_EQ(victims(), "0");
}

TEST_F(Failures, AnExceptionOutranksThePeersThatLostItsRankAsItCleanedUp) {
  add(Kind::exited, {0}).at(10);
  add(Kind::printed_peer_loss, {0}).at(10);
  add(Kind::raised, {3}).line(5).at(10.4);
  EXPECT_EQ(answer(), "error certain 3 raised");
}

TEST_F(Failures, AnExceptionThatRelaysAWorkersCrashIsNoCause) {
  add(Kind::crashed, {1}).helper(77).line(9).at(10);
  add(Kind::raised, {1}).line(5).at(15).with("relays", int64_t{1});
  EXPECT_EQ(answer(), "crash certain 1 crashed");
}

TEST_F(Failures, ADriversExceptionDoesNotOutrankARankThatVanished) {
  add(Kind::vanished, {2}).inferred();
  add(Kind::raised).pid(9).line(5).at(10);
  EXPECT_EQ(answer(), "killed likely 2 vanished");
}

TEST_F(Failures, TheRankThatGrewIsNamedAndNotTheOneThatWasKilled) {
  add(Kind::oom_kill);
  add(Kind::sigkilled, {0}).at(10);
  add(Kind::memory_grew, {2}).at(10);
  EXPECT_EQ(answer(), "killed certain 2 out-of-memory memory-grew");
}

TEST_F(Failures, ALookNearTheLimitDoesNotExplainACrash) {
  add(Kind::near_memory_limit, {2}).line(3).at(9);
  add(Kind::memory_grew, {2}).at(9);
  add(Kind::crashed, {1}).line(5).at(10);
  EXPECT_EQ(answer(), "crash certain 1 crashed");
}

TEST_F(Failures, MpirunKillsTheRankThatIsSlowestToFail) {
  each(Kind::exited, {0, 1, 3},
       [](FindingBuilder& rank) { rank.with("status", int64_t{1}).at(10); });
  add(Kind::vanished, {2}).inferred();
  add(Kind::exited).pid(9).with("status", int64_t{1}).at(11).finding.subject.program = "orterun";
  EXPECT_EQ(answer(), "error likely 0 exited");
}

TEST_F(Failures, TwoHostsClocksLeaveDoubt) {
  add(Kind::crashed, {0}).line(9).at(10);
  add(Kind::crashed, {3}).on("node2").line(5).at(10.1);
  EXPECT_EQ(answer(), "crash likely 0 crashed");
}

TEST_F(Failures, AnotherHostsClockDoesNotPutABareExitBeforeACrash) {
  add(Kind::exited, {0}).at(10);
  add(Kind::crashed, {3}).on("node2").line(5).at(10.5);
  EXPECT_EQ(verdict().rank, 3);
}

TEST_F(Failures, RanksThatCrashAlikeAreOneCause) {
  each(Kind::crashed, {1, 2, 3}, [](auto& rank) { rank.line(5).at(10); });
  EXPECT_EQ(verdict().causes.size(), 1);
  EXPECT_EQ(verdict().causes[0].subject.ranks.text(), "1-3");
}

TEST_F(Failures, AnAbortKeepsItsHeadlineAndGainsItsLastWords) {
  add(Kind::printed_exception);
  add(Kind::aborted, {2}).line(5).at(10);
  EXPECT_EQ(answer(), "crash certain 2 aborted printed-exception");
}

TEST_F(Failures, AnExceptionExplainsABareExit) {
  add(Kind::printed_exception, {2}).line(5);
  add(Kind::printed_peer_loss, {0});
  add(Kind::exited, {0}).at(10);
  add(Kind::exited, {2}).at(10.2);
  EXPECT_EQ(answer(), "error likely 2 printed-exception exited");
}

TEST_F(Failures, AnExceptionWithoutALabelIsThatOfTheRankThatExited) {
  add(Kind::printed_exception).line(5);
  add(Kind::exited, {2}).at(10);
  EXPECT_EQ(verdict().rank, 2);
}

TEST_F(Failures, AWorkersCrashComesBeforeItsRanksExit) {
  add(Kind::crashed, {1}).helper(77).line(5).at(10);
  add(Kind::exited, {1}).at(11);
  EXPECT_EQ(answer(), "crash certain 1 crashed");
}

TEST_F(Failures, ALaunchersStatusAloneNamesNobody) {
  add(Kind::exited).pid(7).at(10);
  EXPECT_EQ(answer(), "error unknown - exited");
  EXPECT_FALSE(verdict().advice.empty());
}

TEST_F(Failures, TheCgroupsCounterMakesASigkillOutOfMemory) {
  add(Kind::oom_kill);
  add(Kind::sigkilled, {1}).at(10);
  EXPECT_EQ(answer(), "killed certain 1 out-of-memory");
}

TEST_F(Failures, WithoutTheCounterASigkillIsOnlyThat) {
  add(Kind::no_oom_kill);
  add(Kind::printed_kill, {1});
  add(Kind::vanished, {1}).inferred();
  EXPECT_EQ(answer(), "killed likely 1 vanished");
}

TEST_F(Failures, ANeighboursOomKillDoesNotExplainACrash) {
  add(Kind::oom_kill);
  add(Kind::crashed, {1}).line(5).at(10);
  EXPECT_EQ(answer(), "crash certain 1 crashed");
}

TEST_F(Failures, AFailedDeviceExplainsAnExit) {
  add(Kind::device_ecc).device(2);
  add(Kind::exited, {1}).at(10);
  EXPECT_EQ(answer(), "error likely - device-ecc");
}

TEST_F(Failures, AFailedDeviceDoesNotExplainASegfault) {
  add(Kind::device_ecc).device(2);
  add(Kind::crashed, {1}).line(5).at(10);
  EXPECT_EQ(answer(), "crash certain 1 crashed");
}

TEST_F(Failures, AFailedDeviceDoesNotExplainAnUnrelatedException) {
  add(Kind::device_ecc).device(2);
  add(Kind::printed_exception, {1});
  add(Kind::exited, {1}).at(10);
  EXPECT_EQ(answer(), "error likely 1 printed-exception exited");
}

TEST_F(Failures, ARankThatVanishedComesBeforeItsPeersExits) {
  add(Kind::vanished, {1}).inferred();
  each(Kind::exited, {0, 2}, [](auto& rank) { rank.at(10); });
  EXPECT_EQ(answer(), "killed likely 1 vanished");
}

TEST_F(Failures, RanksThatALauncherKilledAreVictims) {
  each(Kind::vanished, {0, 2, 3}, [](auto& rank) { rank.inferred(); });
  add(Kind::exited, {1}).at(10);
  EXPECT_EQ(answer(), "error likely 1 exited");
}

TEST_F(Failures, WhereAllVanishedNoneIsNamed) {
  each(Kind::vanished, {0, 1, 2, 3}, [](auto& rank) { rank.inferred(); });
  EXPECT_EQ(answer(), "killed unknown - vanished");
}

TEST_F(Failures, ARankThatStartedTheOthersMayHaveKilledThemAndItself) {
  add(Kind::sigkilled, {0}).at(10).with("starts_ranks", int64_t{1});
  each(Kind::vanished, {1, 2, 3}, [](FindingBuilder&) {});
  failed();
  EXPECT_EQ(answer(), "killed unknown - sigkilled vanished");
}

TEST_F(Failures, ALibrarysLastWordsStayWithTheRankThatItAborted) {
  add(Kind::aborted_in_communication, {0}).at(10);
  add(Kind::printed_exception).at(10);
  add(Kind::exited, {1}).at(11);
  failed();
  EXPECT_EQ(answer(), "crash unknown - aborted-in-communication printed-exception");
}

TEST_F(Failures, AScriptThatWentOnMayHaveHandledACrash) {
  roster = {};
  add(Kind::crashed).pid(8).line(3).at(10);
  FindingBuilder& script = add(Kind::exited).pid(7).at(10.1);
  failed(14);
  EXPECT_EQ(answer(), "crash likely - crashed");
  script.at(14);
  EXPECT_EQ(answer(), "crash unknown - crashed exited");
}

TEST_F(Failures, ALaunchersOwnStatusShowsThatVanishedRanksWereNotKilledFromOutside) {
  each(Kind::vanished, {0, 1, 2, 3}, [](FindingBuilder&) {});
  add(Kind::exited).pid(7).at(10).with("status", int64_t{3});
  failed();
  EXPECT_EQ(answer(), "error unknown - exited");
}

TEST_F(Failures, TheFirstToExitMayHaveLostAPeerThatCleansUp) {
  roster.ranks = {0, 1};
  add(Kind::exited, {0}).at(10);
  add(Kind::blocked, {1}).line(10).at(10.1);
  failed();
  EXPECT_EQ(answer(), "error unknown - exited");
}

TEST_F(Logs, ProgressAfterAnErrorLeavesDoubtUnlessTheLauncherSawAFailure) {
  add(Kind::printed_exception, {2}).with("precedes_progress", int64_t{1});
  EXPECT_EQ(answer(), "error unknown 2 printed-exception");
  add(Kind::printed_failure);
  EXPECT_EQ(answer(), "error likely 2 printed-exception");
}

TEST_F(Failures, ARankThatLeftEarlyIsTheCause) {
  add(Kind::finished, {1}).at(10);
  each(Kind::exited, {0, 2, 3}, [](auto& rank) { rank.at(10.3); });
  EXPECT_EQ(answer(), "error likely 1 finished");
}

TEST_F(Failures, RanksThatFinishedAreNotBlamedForTheLastOnesError) {
  each(Kind::finished, {1, 2, 3}, [](auto& rank) { rank.at(10); });
  add(Kind::exited, {0}).at(12);
  EXPECT_EQ(answer(), "error likely 0 exited");
}

TEST_F(Failures, ARankThatAloneGotSigtermWasKilled) {
  add(Kind::got_sigterm, {2}).at(10);
  each(Kind::got_sigterm, {0, 1, 3}, [](auto& rank) { rank.at(11); });
  EXPECT_EQ(answer(), "killed likely 2 got-sigterm");
}

TEST_F(Failures, RanksThatTimedOutAreVictims) {
  each(Kind::printed_timeout, {0, 2, 3}, [](auto&) {});
  each(Kind::exited, {0, 2, 3}, [](auto& rank) { rank.at(30); });
  add(Kind::blocked, {1}).line(5).at(31);
  EXPECT_EQ(answer(), "hang likely 1 blocked");
  EXPECT_EQ(victims(), "0,2-3");
}

TEST_F(Failures, RanksThatStoodStillBesideAStuckOneAreVictims) {
  each(Kind::exited_after_waiting, {0, 2, 3}, [](auto& rank) { rank.since(5).at(30); });
  add(Kind::stuck, {1}).line(5).since(5).at(31);
  EXPECT_EQ(answer(), "hang likely 1 stuck");
}

TEST_F(Failures, WithoutIdleTimesThoseExitsAccuseNobody) {
  each(Kind::exited, {0, 2, 3}, [](auto& rank) { rank.at(30); });
  add(Kind::blocked, {1}).line(5).at(31);
  EXPECT_EQ(verdict().confidence, Confidence::unknown);
  EXPECT_EQ(verdict().rank, std::nullopt);
}

TEST_F(Failures, ARankThatHappensToSleepDoesNotExcuseAnExit) {
  add(Kind::exited, {0}).at(30);
  add(Kind::blocked, {1}).line(5).at(31);
  waiting({2, 3}, "allreduce");
  EXPECT_EQ(answer(), "error likely 0 exited");
}

TEST_F(Failures, ALibrarysAbortNamesNobody) {
  add(Kind::aborted_in_communication, {0}).at(10);
  each(Kind::exited, {1, 2}, [](auto& rank) { rank.at(11); });
  EXPECT_EQ(answer(), "crash unknown - aborted-in-communication");
}

TEST_F(Logs, AnErrorOutranksTheTimeoutsThatItCaused) {
  add(Kind::printed_exception, {1});
  each(Kind::printed_timeout, {0, 2, 3}, [](auto&) {});
  EXPECT_EQ(answer(), "error likely 1 printed-exception");
}

TEST_F(Logs, TimeoutsAloneNameNobody) {
  each(Kind::printed_timeout, {8, 9, 10, 11}, [](auto&) {});
  EXPECT_EQ(answer(), "hang unknown -");
}

TEST_F(Logs, AKillOutranksItsPeersComplaints) {
  add(Kind::printed_kill, {1});
  add(Kind::printed_peer_loss, {0});
  EXPECT_EQ(answer(), "killed likely 1 printed-kill");
}

TEST_F(Logs, TheSchedulersNoticeOfAnOomKillExplainsEarlierErrors) {
  add(Kind::printed_timeout, {0});
  add(Kind::printed_oom_kill);
  EXPECT_EQ(answer(), "killed likely - printed-oom-kill");
}

TEST_F(Logs, AnUnknownErrorLineIsNoSureAnswer) {
  add(Kind::printed_hint);
  EXPECT_EQ(answer(), "error unknown - printed-hint");
}

}  // namespace
}  // namespace sonde::verdict
