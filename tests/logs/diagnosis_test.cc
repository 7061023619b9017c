// Each test is one kind of log, in a few lines.
#include "logs/analyze/diagnosis.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "logs/read/scanner.h"

namespace sonde::logs {
namespace {

constexpr const char* kExit = "srun: error: n1: task 0: Exited with exit code 1\n";
constexpr const char* kTimeLimit =
    "slurmstepd: error: JOB 7 ON n1 CANCELLED AT 2026-03-11T10:00:00 DUE TO TIME LIMIT\n";

std::string steps(int count, std::string_view label = "") {
  std::string text;
  for (int step = 0; step < count; ++step) text += fmt::format("{}step {} loss 0.5\n", label, step);
  return text;
}

std::string traceback(std::string_view last, std::string_view function = "<module>",
                      std::string_view statement = "work()") {
  return fmt::format(
      "Traceback (most recent call last):\n  File \"a.py\", line 7, in {}\n    {}\n{}\n", function,
      statement, last);
}

std::string prefixed(std::string_view prefix, std::string_view text) {
  std::string result;
  for (const std::string_view line : split_lines(text))
    result += fmt::format("{}{}\n", prefix, line);
  return result;
}

class LogCauses : public testing::Test {
 protected:
  // The cause's message, or else the ending.
  std::string answer(const std::string& text, const std::string& other_file = "",
                     const std::string& good = "") {
    static const Rules rules;
    Warnings warnings;
    Scanner baseline(rules, {}, warnings);
    baseline.read_text("good", good);
    Scanner scanner(rules, {}, warnings);
    scanner.read_text("job.out", text);
    if (!other_file.empty()) scanner.read_text("job.err", other_file);
    found = diagnose(scanner.finish(baseline.as_baseline()), rules);
    return found.cause ? found.cause->message
                       : std::string(kEndingNames[static_cast<size_t>(found.ending)]);
  }

  Diagnosis found;
};

TEST_F(LogCauses, APrefixChangesNothing) {
  for (const char* prefix :
       {"", "3: ", "[1,3]<stderr>:", "[prterun-n1-12@1,3]<stderr>: ", "[pod/w-3/main] ",
        "node03: ", "web-1  | ", "(Worker pid=12) ", "2026-03-11T10:00:00.5Z stderr F ",
        "Mar 11 10:00:00 ", "ERROR 03-11 10:00:00 [core.py:7] ", "\x1b[31m[default3]:\x1b[0m"}) {
    EXPECT_EQ(answer(prefixed(prefix, traceback("KeyError: 'x'"))), "KeyError: 'x'") << prefix;
    EXPECT_EQ(found.cause->frame.line, 7) << prefix;
  }
}

TEST_F(LogCauses, NumbersThatAreNoRanks) {
  EXPECT_EQ(answer("-1: a\n[-5] b\n123456789012: c\n"), "unfinished");
  EXPECT_TRUE(found.scan.ranks.empty());
}

TEST_F(LogCauses, ARankInAGroupGivesWayToTheGlobalOne) {
  answer(
      "[rank9]:[E311 10:00:00.5 a.cpp:1] [Rank 1] Watchdog caught collective operation timeout\n");
  EXPECT_EQ(found.cause->rank, 9);
  EXPECT_TRUE(found.cause->time_ns.has_value());
}

TEST_F(LogCauses, InterleavedWritersKeepTheirOwnFrames) {
  EXPECT_EQ(
      answer("1: Traceback (most recent call last):\n2: Traceback (most recent call last):\n"
             "1:   File \"a.py\", line 1, in <module>\n2:   File \"a.py\", line 2, in <module>\n"
             "2: ConnectionResetError: Connection reset by peer\n1: ValueError: no mesh\n"),
      "ValueError: no mesh");
  EXPECT_EQ(found.cause->frame.line, 1);
}

TEST_F(LogCauses, AChainIsToldByItsInnermostUnlessThatWasExpected) {
  const std::string during =
      "\nDuring handling of the above exception, another exception occurred:\n\n";
  const std::string outer =
      traceback("ValueError: no such model", "<module>", "raise ValueError(x)");
  EXPECT_EQ(answer(traceback("OSError: disk on fire", "f") + during + outer),
            "OSError: disk on fire");
  EXPECT_EQ(found.cause->led_to, "ValueError: no such model");
  EXPECT_EQ(answer(traceback("KeyError: 'm'", "f") + during + outer), "ValueError: no such model");
}

TEST_F(LogCauses, AWorkersErrorIsInsideItsParents) {
  EXPECT_EQ(answer(traceback("KeyError: Caught KeyError in DataLoader worker process 0.") +
                   "Original " + traceback("KeyError: 'label'", "_worker_loop")),
            "KeyError: 'label'");
  EXPECT_EQ(
      answer(
          "Exception in thread \"main\" java.lang.RuntimeException: load\n\tat J.main(J.java:1)\n"
          "Caused by: java.io.IOException: no mesh\n"),
      "Caused by: java.io.IOException: no mesh");
}

TEST_F(LogCauses, AHeadingIsToldByItsNextWords) {
  const std::string border = std::string(40, '-') + '\n';
  EXPECT_EQ(answer(border + "|  INPUT ERROR  |\n|     |\n|  the box is flat  |\n" + border),
            "the box is flat");
  EXPECT_EQ(found.cause->line, 4);
  EXPECT_EQ(answer("[2]PETSC ERROR: ------ Error Message ------\n[2]PETSC ERROR: Wrong size\n"),
            "Wrong size");
  EXPECT_EQ(found.cause->rank, 2);
}

TEST_F(LogCauses, AnMpiStackEndsInItsReason) {
  EXPECT_EQ(answer("Fatal error in PMPI_Wait: Other, error stack:\nPMPI_Wait(20)...: wait failed\n"
                   "MPIR_Wait(97)...:\nMPID_poll(3)....: the queue broke\n"),
            "Fatal error in PMPI_Wait: Other, error stack: the queue broke");
}

TEST_F(LogCauses, ABacktraceGivesTheUsersFrame) {
  answer(
      "Program received signal SIGSEGV: Segmentation fault\n\nBacktrace for this error:\n"
      "#0  0x7f01 in ???\n#1  0x4011 in relax at /src/grid.f90:31\n");
  EXPECT_EQ(found.cause->frame.line, 31);
}

TEST_F(LogCauses, OnlyTheLastRunCounts) {
  const std::string start = "solver 2.1\nreading the mesh\n";
  const std::string failed = start + traceback("ValueError: old") + kExit;
  EXPECT_EQ(answer(failed + start + traceback("TypeError: new")), "TypeError: new");
  EXPECT_EQ(found.runs, 2);
  EXPECT_EQ(answer(failed + start + steps(9) + "Simulation completed\n"), "completed");
  EXPECT_EQ(found.failed_runs, 1);
}

TEST_F(LogCauses, AScriptsLastLinesAreNoNewRun) {
  EXPECT_EQ(answer("on node n1\n" + traceback("ValueError: x") + "on node n1\nJob finished\n"),
            "ValueError: x");
  EXPECT_EQ(answer("FATAL: no mesh given\nclosing files\nTerminated\n"), "FATAL: no mesh given");
}

TEST_F(LogCauses, WhatTheJobOutlivedIsNoCause) {
  EXPECT_EQ(answer("ERROR: the cache is stale\n" + steps(5)), "unfinished");
  EXPECT_EQ(answer("ERROR: the cache is stale\n" + steps(5) + kTimeLimit) + '\n', kTimeLimit);
  EXPECT_EQ(answer(traceback("OSError: busy", "fetch") + steps(5) + "Training completed\n"),
            "completed");
  EXPECT_EQ(
      answer("Done\nException ignored in: <function f>\n" + traceback("OSError: x", "__del__")),
      "completed");
  EXPECT_EQ(answer("ERROR:root:attempt 1 failed, retrying\n" + traceback("OSError: x")),
            "unfinished");
}

TEST_F(LogCauses, OtherRanksStepsDoNotOutliveAnError) {
  EXPECT_EQ(answer(steps(3, "1: ") + "1: ERROR: the halo is short\n" + steps(9, "0: ") + kExit),
            "ERROR: the halo is short");
}

TEST_F(LogCauses, BufferedOutputDoesNotOutliveAnUncaughtException) {
  EXPECT_EQ(answer(traceback("ValueError: x") + steps(30)), "ValueError: x");
}

TEST_F(LogCauses, WordsOfFailureThatAreNone) {
  for (const char* line : {"L2 error = 1.5e-07", "Segmentation faults: 0", "+ echo ERROR: failed",
                           "abort_on_error: True", "3 passed, 0 failed", "INFO could not use AVX",
                           "Standard error: /scratch/job.err"})
    EXPECT_EQ(answer(std::string(line) + '\n'), "unfinished") << line;
}

TEST_F(LogCauses, WhatFollowsTheOrderToStopIsItsEffect) {
  EXPECT_EQ(answer(steps(4) + kTimeLimit + traceback("OSError: closed")) + '\n', kTimeLimit);
  EXPECT_EQ(found.ending, Ending::cancelled);
}

TEST_F(LogCauses, ASummaryCountsWhereverItStands) {
  EXPECT_EQ(answer("TERM_RUNLIMIT: job killed\n" + steps(400)), "TERM_RUNLIMIT: job killed");
}

TEST_F(LogCauses, ALaunchersWordPointsToTheLastDiagnostic) {
  EXPECT_EQ(answer(steps(4) + "cannot open mesh.dat\n", kExit), "cannot open mesh.dat");
  EXPECT_EQ(answer("ERROR: 3 is no square\nMPI_ABORT was invoked on rank 2\nSegmentation fault\n"),
            "ERROR: 3 is no square");
  EXPECT_EQ(found.cause->rank, 2);
  EXPECT_EQ(answer(traceback("OSError: no weights", "load") +
                   traceback("RuntimeError: Executor failed.")),
            "OSError: no weights");
}

TEST_F(LogCauses, ARareLastLineNeedsNoWordOfFailure) {
  const std::string work = steps(4, "0: ") + steps(4, "1: ") + steps(4, "2: ");
  EXPECT_EQ(answer(work + "1: cell 8 has turned over\n0: step 9 loss 0.5\n"
                          "srun: error: n1: task 1: Exited with exit code 3\n"),
            "cell 8 has turned over");
  EXPECT_FALSE(found.ranking.is_sure);
  EXPECT_EQ(answer(work + "1: cell 8 has turned over\n"), "unfinished");
}

TEST_F(LogCauses, ThereAreAtMostThreeCandidates) {
  answer("cannot map a\ncannot pin b\ncannot lock c\ncannot seek d\n" + std::string(kExit));
  EXPECT_EQ(found.ranking.candidates.size(), 3U);
}

TEST_F(LogCauses, AGoodRunsErrorsAreDiscounted) {
  const std::string text =
      "ERROR: sensor 3 is absent\nERROR: the grid is empty\n" + std::string(kExit);
  EXPECT_EQ(answer(text), "ERROR: sensor 3 is absent");
  EXPECT_EQ(answer(text, "", "ERROR: sensor 12 is absent\n"), "ERROR: the grid is empty");
}

TEST_F(LogCauses, AKernelsAssertionTellsMoreThanTheExceptionAfterIt) {
  const std::string assertion =
      "Loss.cu:9: block: [1,0,0], thread: [0,0,0] Assertion `x < 1` failed.";
  EXPECT_EQ(answer(assertion + '\n' + traceback("RuntimeError: device-side assert triggered")),
            assertion);
  EXPECT_EQ(found.cause->frame.line, 7);
}

TEST_F(LogCauses, TheEndingSurvivesMoreErrorsThanAreKept) {
  std::string text;
  for (int rank = 0; rank < 30000; ++rank) text += fmt::format("{}: cannot pin memory\n", rank);
  EXPECT_EQ(answer(text + traceback("ValueError: x")), "ValueError: x");
  EXPECT_LT(found.scan.events.size(), 24001U);
}

TEST(LogShapes, OnlyWordsCount) {
  const std::string start(70, ' ');
  EXPECT_EQ(shape_of("step 7 at 0x7fab loss 1e-5"),
            shape_of(start + "step 1024 at 0xcd00 loss 3e-7"));
  EXPECT_NE(shape_of("step 7 loss 0.5"), shape_of("step 7 loss nan"));
  for (size_t shift = 0; shift < 70; ++shift)
    EXPECT_EQ(shape_of(std::string(shift, '.') + "one two three"), shape_of("one two three"))
        << shift;
}

}  // namespace
}  // namespace sonde::logs
