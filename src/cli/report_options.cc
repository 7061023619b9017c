#include "cli/report_options.h"

#include <unistd.h>

#include "stacks/write/json_report.h"
#include "stacks/write/text_report.h"
#include "stacks/write/tree_text.h"

namespace sonde::cli {

void ReportOptions::add_to(Command& command) {
  command.options.insert(
      command.options.end(),
      {{"--json", &json, "", "Print one JSON object"},
       {"--dot", &dot_, "", "Print the merged stacks for Graphviz"},
       {"--all", &everything_, "", "Fold nothing, and show registers"},
       {"--interpreter", &analysis.interpreter_frames, "", "Also show CPython's own frames"}});
  search.add_to(command);
}

int ReportOptions::report(stacks::Inputs inputs, stacks::Resolver& resolver, Warnings& warnings) {
  if (json && dot_) throw UsageError("--json and --dot exclude each other");
  resolver.resolve(inputs.processes);
  const bool has_result = !inputs.processes.empty() || !inputs.flights.empty();
  const std::vector<std::string> errors = inputs.errors;
  analysis.whole_stacks = everything_;
  const stacks::Analysis result = stacks::analyze(std::move(inputs), analysis);
  add_warnings(result, warnings);
  if (json) {
    for (const std::string& error : errors) warnings.add(error);
    for (const stacks::Process& process : result.processes) report_problems(process, warnings);
    print_result(json_report(result, warnings.list()));
  } else {
    if (dot_ && result.tree.empty()) fail("there are no live snapshots to draw");
    const stacks::TextOptions text{Style::for_stream(STDOUT_FILENO), everything_,
                                   resolver.paths().sysroot};
    if (has_result) print_result(dot_ ? tree_dot(result) : text_report(result, text));
    print_warnings(warnings.list());
  }
  for (const std::string& error : errors) print_note(error);
  return errors.empty() ? kDone : kFailed;
}

}  // namespace sonde::cli
