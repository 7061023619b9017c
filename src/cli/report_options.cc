#include "cli/report_options.h"

#include <unistd.h>

#include "stacks/json_report.h"
#include "stacks/resolver.h"
#include "stacks/text_report.h"

namespace sonde::cli {

void ReportOptions::add_to(Command& command) {
  command.options.push_back({"--json", &json, "", "Print one JSON object"});
  command.options.push_back({"--all", &everything_, "", "Fold nothing, and show registers"});
  search.add_to(command);
}

int ReportOptions::report(stacks::Inputs inputs, Warnings& warnings) const {
  const symbols::SearchPaths paths = search.paths();
  stacks::Resolver(paths, warnings).resolve(inputs.processes);
  const bool has_result = !inputs.processes.empty();
  const stacks::Analysis analysis = stacks::analyze(std::move(inputs.processes));
  if (json) {
    for (const std::string& error : inputs.errors) warnings.add(error);
    for (const stacks::Process& process : analysis.processes)
      stacks::report_problems(process, warnings);
    print_result(json_report(analysis, warnings.list()));
  } else {
    if (has_result)
      print_result(
          text_report(analysis, {Style::for_stream(STDOUT_FILENO), everything_, paths.sysroot}));
    for (const std::string& warning : warnings.list()) print_warning(warning);
  }
  for (const std::string& error : inputs.errors) print_note(error);
  return inputs.errors.empty() ? kDone : kFailed;
}

}  // namespace sonde::cli
