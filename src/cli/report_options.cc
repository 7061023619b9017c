#include "cli/report_options.h"

#include <unistd.h>

#include "stacks/write/json_report.h"
#include "stacks/write/text_report.h"
#include "stacks/write/tree_text.h"
#include "verdict/suspects.h"

namespace sonde::cli {

void ReportOptions::add_to(Command& command) {
  command.options.insert(
      command.options.end(),
      {{"--json", &json, "", "Print one JSON object"},
       {"--dot", &dot_, "", "Print the merged stacks for Graphviz"},
       {"--all", &everything_, "", "Fold nothing, and show registers and all variables"},
       {"--no-values", &no_values, "", "Read and show no variables"},
       {"--interpreter", &interpreter_frames_, "", "Also show CPython's own frames"}});
  search.add_to(command);
}

verdict::RunOptions ReportOptions::run_options() const {
  if (json && dot_) throw UsageError("--json and --dot exclude each other");
  return {.paths = search.paths(),
          .analysis = {.interpreter_frames = interpreter_frames_,
                       .reads_values = !no_values,
                       .whole_stacks = everything_},
          .dumps_only = true};
}

int ReportOptions::report(const verdict::Run& run, Warnings& warnings) const {
  const stacks::Analysis& analysis = run.stacks();
  const stacks::Suspects suspects = verdict::find_suspects(run);
  if (json) {
    for (const std::string& error : run.errors()) warnings.add(error);
    for (const stacks::Process& process : analysis.processes) report_problems(process, warnings);
    print_result(json_report(analysis, suspects, warnings.list()));
  } else {
    if (dot_ && analysis.tree.empty()) fail("there are no live snapshots to draw");
    const stacks::TextOptions text{Style::for_stream(STDOUT_FILENO), everything_, search.sysroot()};
    if (run.has_dumps())
      print_result(dot_ ? tree_dot(analysis, suspects) : text_report(analysis, suspects, text));
    print_warnings(warnings.list());
  }
  for (const std::string& error : run.errors()) print_note(error);
  return run.errors().empty() ? kDone : kFailed;
}

}  // namespace sonde::cli
