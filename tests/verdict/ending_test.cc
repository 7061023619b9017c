// Steps 1 and 2: how the job ended, and what can have caused that.
#include "verdict/findings.h"

namespace sonde::verdict {
namespace {

using Endings = Job;
using Relevance = Job;

TEST_F(Endings, NothingOnRecordIsNoProofOfSuccess) {
  EXPECT_EQ(answer(), "ok unknown -");
  EXPECT_EQ(verdict().state, State::unknown);
}

TEST_F(Endings, AStatusOfZeroOutranksTheLog) {
  succeeded();
  add(Kind::printed_kill);
  add(Kind::printed_exception, {1});
  add(Kind::printed_timeout, {2});
  EXPECT_EQ(answer(), "ok certain -");
  EXPECT_EQ(verdict().state, State::ended);
}

TEST_F(Endings, ALookAtARunningJobIsNoHang) {
  add(Kind::job_running);
  add(Kind::stuck, {2}).line(5).since(0).at(3);
  waiting({0, 1, 3}, "allreduce");
  EXPECT_EQ(answer(), "ok unknown -");
  EXPECT_EQ(verdict().state, State::running);
}

TEST_F(Endings, ARunningJobHangsIfARankHasStoodStillForLong) {
  add(Kind::job_running);
  add(Kind::stuck, {2}).line(5).since(0).at(300);
  waiting({0, 1, 3}, "allreduce");
  EXPECT_EQ(answer(), "hang likely 2 stuck");
}

TEST_F(Endings, ARunningJobWithADeadlockHangs) {
  add(Kind::job_running);
  add(Kind::deadlocked, {2});
  EXPECT_EQ(answer(), "hang certain 2 deadlocked");
}

TEST_F(Endings, ASilentJobHangsWhileItRuns) {
  add(Kind::job_silent);
  add(Kind::stuck, {2}).line(5).since(0).at(30);
  waiting({0, 1, 3}, "allreduce");
  EXPECT_EQ(answer(), "hang likely 2 stuck");
  EXPECT_EQ(verdict().state, State::running);
}

TEST_F(Endings, AJobThatWentWithItsSondeWasKilled) {
  add(Kind::job_lost).inferred();
  EXPECT_EQ(answer(), "killed likely - job-lost");
  EXPECT_EQ(verdict().state, State::ended);
}

TEST_F(Endings, AJobOnAnotherHostMayStillRun) {
  add(Kind::job_unheard);
  EXPECT_EQ(answer(), "ok unknown -");
  EXPECT_EQ(verdict().state, State::unknown);
}

TEST_F(Endings, AHeartbeatProvesNothingOnceAnotherRankHasFailed) {
  add(Kind::job_running, {1}).on("node2").with("is_here", int64_t{0});
  EXPECT_EQ(verdict().state, State::running);
  failed();
  EXPECT_EQ(verdict().state, State::unknown);
}

TEST_F(Endings, AnErrorBeforeAJobWasLostLeavesDoubt) {
  add(Kind::job_lost);
  add(Kind::printed_hint, {2});
  EXPECT_EQ(answer(), "killed unknown - job-lost printed-hint");
}

TEST_F(Endings, AHealthyJobThatIsCancelledWasKilled) {
  cancelled();
  each(Kind::busy, {0, 1, 2}, [](auto& rank) { rank.line(5); });
  waiting({3}, "allreduce");
  EXPECT_EQ(answer(), "killed certain - termination-order");
}

TEST_F(Endings, OneGlimpseAtSigtermShowsNoHang) {
  cancelled();
  add(Kind::seen, {2}).line(5);
  each(Kind::waits_in_collective, {0, 1, 3}, [](auto& rank) { rank.in("allreduce").inferred(); });
  EXPECT_EQ(answer(), "killed certain - termination-order");
}

TEST_F(Endings, ABriefWaitAtSigtermIsOnlyALead) {
  cancelled();
  add(Kind::spinning, {2}).line(5);
  waiting({0, 1, 3}, "allreduce");
  EXPECT_EQ(answer(), "hang unknown 2 spinning");
}

TEST_F(Endings, ALongWaitAtSigtermIsAHang) {
  cancelled();
  add(Kind::stuck, {2}).line(5).since(10).at(60);
  waiting({0, 1, 3}, "allreduce");
  EXPECT_EQ(answer(), "hang likely 2 stuck");
}

TEST_F(Endings, AJobMayOutliveSigterm) {
  add(Kind::termination_order).at(0);
  add(Kind::crashed, {1}).line(5).at(900);
  failed(901);
  EXPECT_EQ(answer(), "crash certain 1 crashed");
}

TEST_F(Endings, DumpsOnSigtermAreOfACancelledJob) {
  each(Kind::got_sigterm, {0, 1}, [](auto& rank) { rank.at(1); });
  each(Kind::seen, {0, 1}, [](auto& rank) { rank.line(5); });
  EXPECT_EQ(verdict().outcome, Outcome::killed);
}

TEST_F(Endings, ATimeLimitAloneIsTheCause) {
  add(Kind::printed_stop);
  EXPECT_EQ(answer(), "killed likely - printed-stop");
}

TEST_F(Endings, ATimeLimitDoesNotOutrankAnEarlierFault) {
  add(Kind::printed_stop);
  add(Kind::printed_device_error, {3});
  EXPECT_EQ(answer(), "error likely 3 printed-device-error");
}

TEST_F(Relevance, AnEarlierAttemptIsOnlyMentioned) {
  roster.restarts_ns = {FindingBuilder::time(20)};
  add(Kind::crashed, {1}).line(5).at(10).attempt(0);
  add(Kind::stuck, {2}).line(7).since(30).at(59).attempt(1);
  waiting({0, 1, 3}, "allreduce");
  timed_out();
  EXPECT_EQ(answer(), "hang certain 2 stuck");
  EXPECT_EQ(verdict().attempts, 2);
  EXPECT_EQ(sentences_of(verdict(), Language::english).remarks[0].text,
            "This was attempt 2. In attempt 1, rank 1 on node1 crashed in step at job.c:5.");
}

TEST_F(Relevance, AnEarlierLaunchThatEndedWellIsNoAttempt) {
  roster.restarts_ns = {FindingBuilder::time(20)};
  add(Kind::finished, {0}).at(10).attempt(0);
  succeeded();
  EXPECT_EQ(verdict().attempts, 1);
}

TEST_F(Relevance, AnUnusedDeviceCausesNothing) {
  roster.unused_devices = {{"node1", 7}};
  add(Kind::device_ecc).device(7);
  add(Kind::exited, {1}).at(10);
  failed();
  EXPECT_EQ(answer(), "error likely 1 exited");
}

TEST_F(Relevance, WhatFollowsSondesOrderIsItsEffect) {
  add(Kind::stuck, {1}).line(7).since(30).at(59);
  waiting({2, 3}, "allreduce");
  timed_out(60);
  add(Kind::crashed, {2}).line(9).at(60.5);
  // This host's clock is behind, and its sonde had not yet given the order.
  add(Kind::exited, {0}).on("node2").at(59.5);
  EXPECT_EQ(verdict().outcome, Outcome::hang);
  EXPECT_EQ(verdict().rank, 1);
}

TEST_F(Relevance, ALaunchersSigtermDoesNotHideTheFailureThatItAnswers) {
  add(Kind::termination_order, {0}).at(10);
  add(Kind::exited, {1}).on("node2").line(5).at(10.5);
  failed(11);
  EXPECT_EQ(answer(), "error certain 1 exited");
}

TEST_F(Relevance, AnExitAfterARanksOwnSigtermIsNoFailure) {
  add(Kind::vanished, {3}).inferred();
  add(Kind::got_sigterm, {0}).at(10);
  add(Kind::exited, {0}).line(5).at(10.5);
  failed();
  EXPECT_EQ(answer(), "killed likely 3 vanished");
}

TEST_F(Relevance, CtrlCExplainsWhatFollowsIt) {
  add(Kind::interruption).at(10);
  add(Kind::exited, {0}).at(9.9);
  add(Kind::vanished, {1});
  failed(11);
  EXPECT_EQ(answer(), "killed certain - interruption");
}

TEST_F(Relevance, AHelpersCrashThatTheJobOutlivedIsContext) {
  add(Kind::crashed, {1}).helper(77).line(5).at(1);
  succeeded();
  EXPECT_EQ(answer(), "ok certain -");
  EXPECT_EQ(verdict().context.at(0).kind, Kind::crashed);
}

TEST_F(Relevance, AmongBareDumpsTheFirstCrashCounts) {
  roster = {};
  add(Kind::aborted).pid(3).at(10);
  add(Kind::crashed).pid(4).at(30);
  EXPECT_EQ(answer(), "crash certain - aborted");
}

TEST_F(Relevance, AHelpersOldCrashDoesNotExplainALaterFailure) {
  add(Kind::crashed, {1}).helper(77).line(5).at(1);
  add(Kind::exited, {2}).line(8).at(4);
  failed(5);
  EXPECT_EQ(answer(), "error certain 2 exited");
}

TEST_F(Relevance, AScriptsStatusDoesNotHideItsLastCommandsCrash) {
  roster = {};
  add(Kind::crashed).pid(7).line(5).at(59.9);
  succeeded(60, 1);
  EXPECT_EQ(answer(), "crash unknown - crashed");
}

TEST_F(Relevance, AScriptsStatusDoesNotHideARanksFailure) {
  add(Kind::exited, {2}).line(5).at(10);
  succeeded(60, 1);
  EXPECT_EQ(answer(), "error likely 2 exited");
}

TEST_F(Relevance, AHandledErrorIsNoCause) {
  add(Kind::printed_error, {2}).superseded();
  add(Kind::printed_error, {2}).at(3).resumed(5);
  add(Kind::exited, {2}).at(10);
  failed();
  EXPECT_EQ(answer(), "error likely 2 exited");
}

TEST_F(Relevance, ARankThatWentOnToWaitHasHandledItsError) {
  add(Kind::printed_error, {0});
  waiting({0, 1, 3}, "allreduce");
  add(Kind::exited, {2}).at(10);
  failed();
  EXPECT_EQ(answer(), "error likely 2 exited");
}

TEST_F(Job, SuccessOfAPartIsNotThatOfTheJob) {
  succeeded();
  add(Kind::nodes_missing).with("hosts", std::string("node2"));
  EXPECT_EQ(answer(), "ok unknown -");
}

TEST_F(Job, AMissingNodeMayHaveCausedAnExitButNoCrash) {
  failed();
  add(Kind::ranks_missing).with("ranks", RankSet{2, 3});
  FindingBuilder& end = add(Kind::exited, {1}).at(59);
  EXPECT_EQ(answer(), "error likely 1 exited");
  end.finding.kind = Kind::crashed;
  EXPECT_EQ(answer(), "crash certain 1 crashed");
}

}  // namespace
}  // namespace sonde::verdict
