#include "verdict/slow/slow.h"

#include <gtest/gtest.h>

#include <deque>

namespace sonde::verdict {
namespace {

using Sample = record::ProcessSample;

// Four ranks on four cores, for a hundred steps. Each step ends when its last rank has.
class Pace : public testing::Test {
 protected:
  struct Step {
    double cpu_ms = 100;
    double blocked_ms = 0;
    double queued_ms = 0;
    double transfer_ms = 1;
  };

  template <typename Change>
  Performance make(const Change& change) {
    Performance run{.has_waits = true, .steps = {job::Steps::marks, {{kStart, 0}}}};
    run.nodes.emplace("node1", &node_);
    for (int rank = 0; rank < 4; ++rank) run.workers.push_back({rank, "node1", {{kStart}}});
    for (int number = 0; number < 100; ++number) {
      std::array<Step, 4> steps;
      double longest_ms = 0;
      for (int rank = 0; rank < 4; ++rank) {
        change(steps[rank], rank, number);
        longest_ms = std::max(longest_ms, own_ms(steps[rank]) + steps[rank].transfer_ms);
      }
      for (int rank = 0; rank < 4; ++rank) advance(run.workers[rank], steps[rank], longest_ms);
      run.steps.points.push_back({run.workers[0].points.back().time_ns, number + 1, 1});
    }
    return run;
  }

  // Gives a worker a process whose counters have grown by this much each second.
  system::Process& use(Worker& worker, const std::map<Sample::Counter, double>& rates) {
    const int64_t end = worker.points.back().time_ns;
    system::Process& process = processes_.emplace_back(
        system::Process{"node1", {kStart, end}, {Sample{.cores = 4}, Sample{.cores = 4}}});
    for (const auto& [counter, rate] : rates)
      process.samples[1].counters[counter] = static_cast<int64_t>(rate * (end - kStart) / 1e9);
    worker.process = &process;
    return process;
  }

  static std::string answer(const Performance& run, const Performance* baseline = nullptr) {
    const std::optional<Slow> slow = find_slowness(run, baseline);
    return slow ? slow->ranks.text() + ' ' + std::string(name_of(slow->reason)) : "";
  }

  static void balanced(Step& /*step*/, int /*rank*/, int /*number*/) {}

  static constexpr int64_t kStart = 1'000'000'000;
  system::Node node_{"node1",
                     {{.time_ns = kStart, .cores = 4}, {.time_ns = 11 * kStart, .cores = 4}}};

 private:
  static double own_ms(const Step& step) { return step.cpu_ms + step.blocked_ms + step.queued_ms; }

  static void advance(Worker& worker, const Step& step, double longest_ms) {
    const auto ns = [](double ms) { return static_cast<int64_t>(ms * 1e6); };
    const job::TimePoint last = worker.points.back();
    worker.points.push_back({last.time_ns + ns(longest_ms),
                             last.waiting_ns + ns(longest_ms - own_ms(step)),
                             last.cpu_ns + ns(step.cpu_ms), last.queued_ns + ns(step.queued_ms)});
  }

  std::deque<system::Process> processes_;
};

TEST_F(Pace, NoiseIsNoStraggler) {
  EXPECT_EQ(
      answer(make([](Step& step, int rank, int n) { step.cpu_ms += (n * 7 + rank * 5) % 11; })),
      "");
}

TEST_F(Pace, AFifthMoreWorkIsFound) {
  const Performance run =
      make([](Step& step, int rank, int) { step.cpu_ms += rank == 2 ? 20 : 0; });
  EXPECT_EQ(answer(run), "2 work");
  EXPECT_NEAR(find_slowness(run)->lost_share, 20.0 / 121, 0.01);
  EXPECT_FALSE(find_slowness(run)->since_ns);
}

TEST_F(Pace, OneCheckpointIsNoStraggler) {
  EXPECT_EQ(answer(make([](Step& step, int rank, int n) {
              step.blocked_ms = rank == 0 && n == 50 ? 9000 : 0;
            })),
            "");
}

TEST_F(Pace, CountersTellWhyARankIsBlocked) {
  Performance run = make([](Step& step, int rank, int) { step.blocked_ms = rank == 1 ? 80 : 0; });
  EXPECT_EQ(answer(run), "1 blocked");
  use(run.workers[1], {{Sample::storage_bytes, 5e7}});
  EXPECT_EQ(answer(run), "1 io");
  use(run.workers[1], {{Sample::major_faults, 5000}});
  EXPECT_EQ(answer(run), "1 memory");
}

TEST_F(Pace, ANeighbourTakesARanksCore) {
  EXPECT_EQ(answer(make([](Step& step, int rank, int) { step.queued_ms = rank == 3 ? 100 : 0; })),
            "3 cpu-contention");
}

TEST_F(Pace, TheMomentOfAChangeIsGiven) {
  const Performance run =
      make([](Step& step, int rank, int n) { step.cpu_ms += rank == 1 && n >= 60 ? 150 : 0; });
  EXPECT_EQ(answer(run), "1 work");
  EXPECT_NEAR(static_cast<double>(*find_slowness(run)->since_ns - kStart) / 1e9, 6.06, 1.1);
}

TEST_F(Pace, AllRanksSlowDownTogether) {
  EXPECT_EQ(answer(make([](Step& step, int, int n) { step.blocked_ms = n >= 60 ? 150 : 0; })),
            "0-3 blocked");
}

TEST_F(Pace, OnlyWhatIsWorseThanTheBaselineCounts) {
  const auto uneven = [](Step& step, int rank, int) { step.cpu_ms += rank == 0 ? 100 : 0; };
  const Performance good = make(uneven);
  EXPECT_EQ(answer(make(uneven), &good), "");
  EXPECT_EQ(
      answer(make([](Step& step, int rank, int) { step.cpu_ms += rank == 0 ? 200 : 0; }), &good),
      "0 work");
}

TEST_F(Pace, RanksAreBoundToOneCore) {
  Performance run = make([](Step& step, int, int) { step.queued_ms = 300; });
  for (Worker& worker : run.workers)
    use(worker, {{Sample::team_cpu_ns, 0.25e9}, {Sample::team_queued_ns, 0.75e9}})
        .samples[1]
        .cores = 1;
  EXPECT_EQ(answer(run), "0-3 cpu-contention");
  node_.samples[1].cores = 1;  // The user has chosen to run four ranks there.
  EXPECT_EQ(answer(run), "");
}

TEST_F(Pace, ACgroupsThrottlingCountsOnlyIfRanksWaitForIt) {
  Performance run = make(balanced);
  node_.samples[1].throttled_ns = 5 * kStart;
  EXPECT_EQ(answer(run), "");
  for (Worker& worker : run.workers) use(worker, {{Sample::queued_ns, 0.5e9}});
  EXPECT_EQ(answer(run), "0-3 cpu-contention");
  node_.samples[1].throttled_ns *= 100;
  for (Worker& worker : run.workers) use(worker, {{Sample::queued_ns, 8e9}});
  EXPECT_EQ(find_slowness(run)->lost_share, 1);
}

TEST_F(Pace, AThrottledDeviceSlowsItsHost) {
  Performance run = make(balanced);
  run.workers[3].host = "node2";
  run.throttled_devices = {{job::Kind::device_throttled,
                            {{}, "node2"},
                            {{"frequency", int64_t{900}}, {"usual", int64_t{1800}}}}};
  EXPECT_EQ(answer(run), "3 device");
}

TEST_F(Pace, TinyMessagesAndSmallCollectives) {
  Performance run = make([](Step& step, int, int) { step.transfer_ms = 200; });
  run.traffic = {
      .dearest = {"MPI_Send", {}, 4'000'000}, .messages = 4'000'000, .message_bytes = 32'000'000};
  EXPECT_EQ(find_slowness(run)->sentences[0].key, "slow.tiny-messages");
  run.traffic = {.bursts = {0.66, 900, "all_reduce"}};
  EXPECT_EQ(find_slowness(run)->sentences[0].key, "slow.tiny-collectives");
}

TEST_F(Pace, EveryRankFaultsItsMemoryInAgain) {
  Performance run = make(balanced);
  for (Worker& worker : run.workers)
    use(worker, {{Sample::system_ns, 0.7e9}, {Sample::minor_faults, 4e5}});
  EXPECT_EQ(answer(run), "0-3 memory");
}

}  // namespace
}  // namespace sonde::verdict
