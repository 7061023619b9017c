#include "launch/job_report.h"

#include <unistd.h>

#include <algorithm>

#include "base/system.h"
#include "profile/builder.h"
#include "profile/text_report.h"
#include "record/writer.h"
#include "stacks/inputs.h"
#include "stacks/text_report.h"

namespace sonde::launch {

bool has_evidence(const std::string& folder, bool has_failed) {
  Warnings ignored;
  const stacks::Inputs inputs =
      stacks::read_run_folder(folder, ignored, record::host_prefix(host_name()));
  return std::ranges::any_of(inputs.processes, [&](const stacks::Process& process) {
    return process.has_crashed() || (has_failed && process.was_terminated);
  });
}

void report_on_profile(const std::string& folder, const symbols::SearchPaths& paths) {
  try {
    Warnings warnings;
    if (record::own_rank().number < 0) {
      const profile::Profile loaded = profile::load_profile({folder}, {paths}, warnings);
      const profile::TextOptions options{
          .style = Style::for_stream(STDERR_FILENO), .rows = 10, .functions_only = true};
      write_all(STDERR_FILENO, '\n' + text_report(loaded, summarize(loaded), options) + '\n');
      if (const std::string few = too_few_samples(loaded); !few.empty()) print_warning(few);
    }
    print_note("for the whole profile: sonde profile " + folder);
  } catch (const std::exception& error) {
    print_warning(error.what());
  }
}

void report_on_job(const std::string& folder, const symbols::SearchPaths& paths,
                   const std::string& occasion) {
  try {
    Warnings warnings;
    stacks::Inputs inputs = stacks::read_run_folder(folder, warnings);
    for (const std::string& error : inputs.errors) warnings.add(error);
    stacks::Resolver(paths, warnings).resolve(inputs.processes);
    const stacks::Analysis analysis = stacks::analyze(std::move(inputs));
    if (analysis.groups.empty() && analysis.members.empty()) {
      return print_note(occasion + "; no crash was recorded");
    }
    write_all(STDERR_FILENO,
              '\n' + text_report(analysis, {Style::for_stream(STDERR_FILENO)}) + '\n');
    add_warnings(analysis, warnings);
    for (const std::string& warning : warnings.list()) print_warning(warning);
    // The report may have scrolled away.
    if (analysis.groups.empty() && !analysis.suspects.empty()) {
      print_note(
          fmt::format("{} {}", describe(analysis, analysis.suspects[0]), analysis.suspects[0].why));
    }
    print_note(fmt::format("{}; to see this again: sonde analyze {}", occasion, folder));
  } catch (const std::exception& error) {
    print_warning(error.what());
  }
}

}  // namespace sonde::launch
