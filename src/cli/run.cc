#include "base/system.h"
#include "base/text.h"
#include "cli/command.h"
#include "launch/job.h"
#include "profile/text_report.h"

namespace sonde::cli {
namespace {

class Run : public Command {
 public:
  Run() {
    name = "run";
    summary = "Run a job, and say where and why it crashed or hung, or where its time went";
    operands_help = "-- COMMAND [ARGUMENT...]";
    wraps_program = true;
    options = {{"-o,--output", &job_.folder, "DIR", "The run folder (default: sonde.data)"},
               {"--timeout", &job_.timeout_s, "SECONDS", "After this time, report and end the job"},
               {"--stall", &job_.stall_s, "SECONDS",
                "Report when the job has printed nothing for this time"},
               {"--progress", &job_.progress, "REGEX", "With --stall: only matching lines count"},
               {"--kill", &job_.kill_at_stall, "", "With --stall: also end the job"},
               {"--log", &job_.log, "", "Keep the job's output and plog files as evidence"},
               {"--profile", &profile_, "", "Sample the job's stacks"},
               {"--rate", &rate_, "HZ",
                "With --profile: samples a second for each thread (default: 1000)"},
               {"--wall", &wall_, "", "With --profile: count waiting too, not only CPU time"},
               {"--clock", &clock_, "NAME",
                "With --profile: task-clock, monotonic or cpu-timer (default: the best)"},
               {"--delay", &delay_, "SECONDS", "Start recording after this time"},
               {"--duration", &duration_, "SECONDS", "Stop recording after this time"},
               {"--ranks", &ranks_, "SET", "Record only these, as in 0,8-15"}};
    search_.add_to(*this);
  }

  int run() override {
    if (operands.empty()) throw UsageError("name the job's command, as in: sonde run -- ./job");
    if (job_.folder.empty()) throw UsageError("-o needs a folder");
    check_seconds("--timeout", job_.timeout_s);
    check_seconds("--stall", job_.stall_s);
    if (!job_.stall_s && (job_.kill_at_stall || !job_.progress.empty()))
      throw UsageError("--progress and --kill need --stall");
    choose_recording();
    job_.command = operands;
    job_.paths = search_.paths();
    return launch::run_job(job_);
  }

 private:
  void choose_recording() {
    if (!profile_) {
      if (rate_ || wall_ || !clock_.empty() || delay_ || duration_ || !ranks_.empty()) {
        throw UsageError("--rate, --wall, --clock, --delay, --duration and --ranks need --profile");
      }
      return;
    }
    const double rate = rate_.value_or(1000);
    const std::optional<record::Clock> clock =
        profile::parse_clock(clock_.empty() ? "best" : clock_);
    if (!(rate >= 1 && rate <= 20000)) throw UsageError("--rate takes 1 to 20000");
    if (!clock) throw UsageError("--clock takes task-clock, monotonic or cpu-timer");
    if (delay_ != 0) check_seconds("--delay", delay_);
    check_seconds("--duration", duration_);
    job_.ranks = parse_number_set(ranks_);
    if (job_.ranks.empty() != ranks_.empty())
      throw UsageError("--ranks takes a set such as 0,8-15");
    // Without a delay, another node's clock must not matter.
    const int64_t start = wall_clock_ns() + static_cast<int64_t>(delay_.value_or(0) * 1e9);
    job_.profile = {static_cast<int64_t>(1e9 / rate), *clock, wall_, delay_ ? start : 0,
                    duration_ ? start + static_cast<int64_t>(*duration_ * 1e9) : INT64_MAX};
  }

  bool profile_ = false;
  bool wall_ = false;
  std::optional<double> rate_;
  std::string clock_;
  std::optional<double> delay_;
  std::optional<double> duration_;
  std::string ranks_;
  launch::JobOptions job_;
  SearchOptions search_;
};

}  // namespace

Command& run_command() { return the<Run>(); }

}  // namespace sonde::cli
