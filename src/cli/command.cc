#include "cli/command.h"

#include <algorithm>

#include "base/terminal.h"
#include "base/text.h"
#include "job/catalogue.h"
#include "symbols/search.h"

namespace sonde::cli {

std::vector<Command*> all_commands() {
  return {&run_command(),           &report_command(),       &analyze_command(),
          &stacks_command(),        &status_command(),       &collect_command(),
          &comm_command(),          &profile_command(),      &logs_command(),
          &explain_command(),       &doctor_command(),       &trace_record_command(),
          &trace_summary_command(), &trace_detail_command(), &trace_dump_command(),
          &trace_query_command(),   &view_command(),         &gdb_command(),
          &objdump_command(),       &addr2line_command(),    &index_command(),
          &smi_command(),           &topo_command(),         &manual_command()};
}

std::string Command::version_option() const {
  const bool has_own = std::ranges::any_of(
      options, [](const Option& option) { return option.names.ends_with("--version"); });
  return has_own || passes_options_on ? "" : version_names;
}

void check_seconds(const char* option, std::optional<double> seconds) {
  if (seconds && !(*seconds > 0 && *seconds < 1e9)) {
    throw UsageError(fmt::format("{} takes a positive number of seconds", option));
  }
}

void LanguageOption::add_to(Command& command) {
  command.options.push_back(
      {"--lang", &name_, "en|zh", "The verdict's language (default: the locale's)"});
}

job::Language LanguageOption::chosen() const {
  if (name_.empty()) return job::language_of_locale();
  if (const std::optional<job::Language> language = job::parse_language(name_)) return *language;
  throw UsageError("--lang takes en or zh");
}

void SearchOptions::add_to(Command& command) {
  command.options.push_back({"--symbol_path,--symbol-path", &lists_, "DIR[,DIR...]",
                             "Folders with the binaries or their debug files"});
  command.options.push_back(
      {"--sysroot", &sysroot_, "DIR", "A copy of the root folder of the machine that ran the job"});
}

symbols::SearchPaths SearchOptions::paths() const {
  if (!sysroot_.empty() && !is_directory(sysroot_)) fail("--sysroot {}: no such folder", sysroot_);
  symbols::SearchPaths paths{{}, sysroot_};
  for (const std::string& list : lists_) {
    const auto parts = is_directory(list) ? std::vector<std::string_view>{list} : split(list, ',');
    for (const std::string_view part : parts) {
      if (is_directory(std::string(part))) {
        paths.directories.emplace_back(part);
      } else if (is_regular_file(std::string(part))) {
        paths.directories.push_back(directory_of(real_path(std::string(part))));
      } else if (!part.empty()) {
        print_warning(fmt::format("--symbol_path {}: no such folder", part));
      }
    }
  }
  if (!lists_.empty() && paths.directories.empty())
    fail("--symbol_path names no folder that exists");
  return paths;
}

}  // namespace sonde::cli
