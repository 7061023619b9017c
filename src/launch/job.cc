#include "launch/job.h"

#include <sys/wait.h>
#include <unistd.h>

#include "launch/child.h"
#include "launch/run_folder.h"
#include "stacks/inputs.h"
#include "stacks/resolver.h"
#include "stacks/text_report.h"

namespace sonde::launch {
namespace {

void report(const std::string& folder, const JobOptions& options, int status) {
  Warnings warnings;
  stacks::Inputs inputs = stacks::read_inputs({folder}, warnings);
  stacks::Resolver(options.paths, warnings).resolve(inputs.processes);
  const stacks::Analysis analysis = stacks::analyze(std::move(inputs.processes));
  for (const std::string& error : inputs.errors) print_warning(error);
  if (analysis.groups.empty()) {
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (signal != 0 && signal != SIGINT && signal != SIGPIPE) {
      print_note(fmt::format("the job {}; no crash was recorded", stacks::describe_status(status)));
    }
    return;
  }
  write_all(STDERR_FILENO, '\n' + text_report(analysis, {Style::for_stream(STDERR_FILENO)}) + '\n');
  for (const std::string& warning : warnings.list()) print_warning(warning);
  print_note(fmt::format("the job {}; to see this again: sonde analyze {}",
                         stacks::describe_status(status), folder));
}

}  // namespace

int run_job(const JobOptions& options) {
  const std::string folder = prepare_run_folder(options.folder);
  if (const std::string why = why_agent_cannot_load(options.command[0]); !why.empty()) {
    print_warning(why + ", so the agent cannot load and a crash in it will not be recorded");
  }
  const JobFile file(folder, options.command);
  record::Job job;
  {
    Child child(options.command, agent_environment(folder));
    std::signal(SIGPIPE, SIG_IGN);
    job.child = child.pid();
    file.write(job);
    job.wait_status = child.wait();
  }
  file.write(job);
  try {
    report(folder, options, job.wait_status);
  } catch (const std::exception& error) {
    print_warning(error.what());
  }
  return shell_status(job.wait_status);
}

}  // namespace sonde::launch
