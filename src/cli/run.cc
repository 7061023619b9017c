#include "cli/command.h"
#include "launch/job.h"

namespace sonde::cli {
namespace {

class Run : public Command {
 public:
  Run() {
    name = "run";
    summary = "Run a job, and say where and why it crashed";
    operands_help = "-- COMMAND [ARGUMENT...]";
    wraps_program = true;
    options = {{"-o,--output", &job_.folder, "DIR", "The run folder (default: sonde.data)"}};
    search_.add_to(*this);
  }

  int run() override {
    if (operands.empty()) throw UsageError("name the job's command, as in: sonde run -- ./job");
    if (job_.folder.empty()) throw UsageError("-o needs a folder");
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
