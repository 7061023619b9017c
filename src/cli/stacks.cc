#include <unistd.h>

#include <algorithm>

#include "base/terminal.h"
#include "base/text.h"
#include "cli/process_options.h"
#include "cli/report_options.h"
#include "launch/link/folder_link.h"
#include "launch/link/survey.h"
#include "launch/run_folder.h"
#include "stacks/write/json_report.h"

namespace sonde::cli {
namespace {

class Stacks : public Command {
 public:
  Stacks() {
    name = "stacks";
    summary = "Show where live processes are, and which rank holds the others up";
    operands_help = "PID... | RUN_FOLDER";
    options = {{"-o,--output", &output_, "DIR",
                "Save the snapshots for sonde analyze, instead of reporting"},
               {"-n,--samples", &samples_, "N",
                "Snapshots of each (default: 3, or 1 of a single process)"},
               {"--interval", &interval_, "SECONDS", "The time between them (default: 0.2)"}};
    processes_.add_to(*this);
    report_.add_to(*this);
  }

  int run() override {
    if (samples_ && (*samples_ < 1 || *samples_ > 100))
      throw UsageError("--samples takes 1 to 100");
    check_seconds("--interval", interval_);
    if (operands.size() == 1 && !parse_integer(operands[0]) && !processes_.are_given()) {
      return look_at_run(operands[0]);
    }
    const std::vector<int> pids = choose();
    stacks::Inputs inputs;
    for (const stacks::Observed& observed : stacks::observe(pids, sampling(pids.size() > 1))) {
      if (observed.file.empty()) {
        if (!operands.empty())
          inputs.errors.push_back(fmt::format("process {}: no such process", observed.pid));
        continue;
      }
      if (!output_.empty()) save(observed, output_);
      inputs.processes.push_back(to_process(observed, warnings_));
    }
    if (inputs.processes.empty() && inputs.errors.empty()) fail("the processes have ended");
    if (!output_.empty()) return finish_saving(inputs);
    const bool has_stacks = std::ranges::any_of(inputs.processes, &stacks::Process::has_stacks);
    verdict::RunOptions reading = report_.run_options();
    reading.analysis.expects_every_rank = operands.empty();
    const int status =
        report_.report(verdict::Run(std::move(inputs), reading, warnings_), warnings_);
    return has_stacks ? status : kFailed;
  }

 private:
  stacks::Sampling sampling(bool is_job) const {
    const stacks::Sampling usual;
    return {samples_.value_or(is_job || !output_.empty() ? usual.count : 1),
            interval_.value_or(usual.interval_s), usual.wakes_sleepers, !report_.no_values};
  }

  std::vector<int> choose() const {
    if (operands.empty() && !processes_.are_given())
      throw UsageError("name process ids or a run folder, or use --match or --children");
    std::vector<int> pids = processes_.choose(operands);
    if (!output_.empty()) make_private_directory(output_);
    return pids;
  }

  int finish_saving(const stacks::Inputs& inputs) {
    for (const stacks::Process& process : inputs.processes) {
      if (!process.why_no_stacks.empty())
        warnings_.add(describe(process) + ": " + process.why_no_stacks);
    }
    for (const std::string& error : inputs.errors) warnings_.add(error);
    if (report_.json) print_result(stacks::json_output(output_, warnings_.list()));
    print_warnings(warnings_.list());
    print_note(fmt::format("saved {}; to see them: sonde analyze {}",
                           counted(inputs.processes.size(), "process"), output_));
    return inputs.errors.empty() ? kDone : kFailed;
  }

  int look_at_run(const std::string& folder) {
    if (!launch::is_run_folder(folder)) fail("{}: neither a process id nor a run folder", folder);
    if (!output_.empty())
      throw UsageError("a run's snapshots are saved in its own folder; leave out -o");
    launch::FolderLink link(folder);
    const std::vector<std::string> earlier = launch::snapshots_in(folder);
    const launch::Survey survey =
        ask_nodes(link, {launch::new_ticket(), launch::Request::look, sampling(true)});
    if (survey.is_any_running) {
      launch::retire_snapshots(folder, earlier);
      note_missing(folder, survey.silent, survey.absent_ranks());
    } else {
      warnings_.add(folder + ": its job is not running; this is what it left");
    }
    return report_.report(verdict::Run(operands, report_.run_options(), warnings_), warnings_);
  }

  ProcessOptions processes_;
  std::string output_;
  std::optional<int64_t> samples_;
  std::optional<double> interval_;
  ReportOptions report_;
  Warnings warnings_;
};

}  // namespace

Command& stacks_command() { return the<Stacks>(); }

}  // namespace sonde::cli
