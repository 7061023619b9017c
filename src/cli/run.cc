#include "cli/command.h"
#include "launch/job.h"

namespace sonde::cli {
namespace {

class Run : public Command {
 public:
  Run() {
    name = "run";
    summary = "Run a job, and say where and why it crashed or hung";
    operands_help = "-- COMMAND [ARGUMENT...]";
    wraps_program = true;
    options = {{"-o,--output", &job_.folder, "DIR", "The run folder (default: sonde.data)"},
               {"--timeout", &job_.timeout_s, "SECONDS", "After this time, report and end the job"},
               {"--stall", &job_.stall_s, "SECONDS",
                "Report when the job has printed nothing for this time"},
               {"--progress", &job_.progress, "REGEX", "With --stall: only matching lines count"},
               {"--kill", &job_.kill_at_stall, "", "With --stall: also end the job"}};
    search_.add_to(*this);
  }

  int run() override {
    if (operands.empty()) throw UsageError("name the job's command, as in: sonde run -- ./job");
    if (job_.folder.empty()) throw UsageError("-o needs a folder");
    check_seconds("--timeout", job_.timeout_s);
    check_seconds("--stall", job_.stall_s);
    if (!job_.stall_s && (job_.kill_at_stall || !job_.progress.empty()))
      throw UsageError("--progress and --kill need --stall");
    job_.command = operands;
    job_.paths = search_.paths();
    return launch::run_job(job_);
  }

 private:
  launch::JobOptions job_;
  SearchOptions search_;
};

}  // namespace

Command& run_command() { return the<Run>(); }

}  // namespace sonde::cli
