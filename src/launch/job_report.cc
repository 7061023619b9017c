#include "launch/job_report.h"

#include <unistd.h>

#include <algorithm>

#include "base/program.h"
#include "base/system.h"
#include "base/text.h"
#include "comm/analyze/totals.h"
#include "launch/link/folder_link.h"
#include "launch/reserve.h"
#include "logs/read/sources.h"
#include "profile/analyze/memory.h"
#include "profile/read/load.h"
#include "profile/write/text_report.h"
#include "record/launches.h"
#include "record/writer.h"
#include "stacks/analyze/exits.h"
#include "stacks/read/inputs.h"
#include "stacks/saved_variables.h"
#include "trace/timeline.h"
#include "verdict/performance.h"
#include "verdict/write/text.h"

namespace sonde::launch {

namespace {

bool has_chosen_place(const job::LogTree& tree) {
  return !(environment(tree.variable) + environment(tree.work_variable)).empty();
}

// A plain program that exits with an error has said why itself, and its user needs no more.
bool is_worth_printing(const verdict::Run& run, const verdict::Verdict& verdict,
                       bool only_if_slow) {
  const auto is_crash = [](const job::Finding& f) {
    return f.kind == job::Kind::crashed || f.kind == job::Kind::aborted ||
           f.kind == job::Kind::worker_failed || f.kind == job::Kind::kernel_faulted ||
           f.kind == job::Kind::kernel_fault_ignored;
  };
  if (verdict.outcome == verdict::Outcome::ok)
    return verdict.slow || (!only_if_slow && (verdict.attempts > 1 ||
                                              std::ranges::any_of(verdict.context, is_crash)));
  if (only_if_slow) return false;
  return verdict.outcome != verdict::Outcome::error || !run.roster().ranks.empty() ||
         run.roster().has_output || verdict.causes[0].site.line != 0 ||
         verdict.causes[0].has_message("disk") || verdict.causes[0].has_message("memory") ||
         verdict.causes[0].subject.device ||
         std::ranges::count(verdict.context, job::Kind::device_kernel_fault, &job::Finding::kind) >
             0;
}

// Looks up the addresses of this host's, or of all, which leaves their names in `paths`.
void name_heap_profiles(const std::string& folder, bool of_all, const symbols::SearchPaths& paths) {
  Warnings ignored;
  std::vector<File> files = profile::find_heap_profiles({folder}, ignored);
  std::erase_if(files, [&](const File& file) {
    return !of_all && !base_name(file.name()).starts_with(record::host_prefix(host_name()));
  });
  profile::look_up_names(files, paths);
}

// Of this host, or dumped by a GPU of any.
bool has_device_fault(const std::string& folder) {
  using record::launches::Header;
  return std::ranges::any_of(names_in(folder, "", ""), [&](const std::string& name) {
    if (!name.starts_with(record::host_prefix(host_name())) ||
        !name.ends_with(record::kLaunchesSuffix))
      return name.ends_with(".nvcudmp");
    const std::string head = read_head(join_path(folder, name), sizeof(Header));
    return Cursor(as_bytes(head)).read<Header>().notice.time_ns != 0;
  });
}

}  // namespace

bool has_hidden_failure(const std::string& folder) {
  if (has_device_fault(folder)) return true;
  Warnings ignored;
  const stacks::Inputs inputs =
      stacks::read_run_folder(folder, ignored, record::host_prefix(host_name()));
  // The ranks beside this one have a `sonde run` of their own to report on them.
  const record::Placement own = record::own_placement();
  return std::ranges::any_of(inputs.processes, [&](const stacks::Process& process) {
    const bool is_inner_rank = process.placement.launcher > own.launcher ||
                               (process.placement.local_rank >= 0 && own.local_rank < 0);
    if (process.is_aside) return is_workers_failure(process);
    return process.has_crashed() || (is_inner_rank && process.exit_status.value_or(0) != 0);
  });
}

// All jobs share the default tree, so this one's files could not be told from others'.
Environment log_environment(const std::string& folder) {
  Environment variables;
  for (const job::LogTree& tree : job::kLogTrees) {
    if (!has_chosen_place(tree)) variables[tree.variable] = join_path(real_path(folder), tree.name);
  }
  return variables;
}

void keep_runtime_logs(const std::string& folder, std::filesystem::file_time_type start) {
  namespace fs = std::filesystem;
  // File times are coarser than the clock.
  start -= std::chrono::milliseconds(20);
  for (const job::LogTree& tree : job::kLogTrees) {
    if (!has_chosen_place(tree)) continue;
    const std::string root = logs::root_of(tree);
    Warnings ignored;
    for (const std::string& name : list_files(root, ignored, base_name(folder))) {
      const fs::path copy = fs::path(folder) / tree.name / name;
      std::error_code error;
      if (tree.files.prefix_of(base_name(name)).empty() ||
          fs::last_write_time(join_path(root, name), error) < start)
        continue;
      fs::create_directories(copy.parent_path(), error);
      fs::copy_file(join_path(root, name), copy, fs::copy_options::overwrite_existing, error);
    }
  }
}

Reporter::Reporter(std::string folder, const JobOptions& options)
    : folder_(std::move(folder)), paths_(options.paths), language_(options.language) {
  paths_.names = names_;
}

verdict::RunOptions Reporter::run_options(bool reads_logs) const {
  return {.paths = paths_, .names = names_, .reads_logs = reads_logs};
}

void Reporter::save_names(const verdict::Run& run, bool of_all) {
  Warnings ignored;
  comm::SiteResolver sites(run.paths(), ignored);
  sum_up(run.records().mpi, sites);
  if (!run.profiles().empty())
    profile::load_profile(run.profiles(), {.paths = run.paths()}, ignored);
  name_heap_profiles(folder_, of_all, run.paths());
  if (const std::string variables = save_variables(run.stacks()); !variables.empty())
    write_evidence(
        folder_,
        fmt::format("{:08x}{}", record::checksum(as_bytes(variables)), record::kVariablesSuffix),
        variables);
  for (const auto& [name, content] : names_->take_files()) {
    if (!is_regular_file(join_path(folder_, name))) write_evidence(folder_, name, content);
  }
}

void Reporter::save_names(bool of_all) {
  try {
    Warnings ignored;
    std::vector<std::string> paths;
    for (const std::string& name : names_in(folder_, "", "")) {
      const record::Part part = record::part_of(name);
      const bool has_addresses = part == record::Part::process || part == record::Part::comm ||
                                 part == record::Part::profile || part == record::Part::launches;
      if (part == record::Part::names || part == record::Part::variables ||
          (has_addresses && (of_all || name.find(record::host_prefix(host_name())) != name.npos)))
        paths.push_back(join_path(folder_, name));
    }
    verdict::RunOptions options = run_options(false);
    options.are_records = true;
    save_names(verdict::Run(paths, options, ignored), of_all);
  } catch (const std::exception& error) {
    print_warning(error.what());
  }
}

void Reporter::report_on_profiles(const JobOptions& options) const {
  if (options.profile) report_on_time();
  if (options.profiles_memory) report_on_memory();
}

void Reporter::report_on_memory() const {
  try {
    Warnings warnings;
    if (record::own_rank().number < 0) {
      const std::vector<File> files = profile::find_heap_profiles({folder_}, warnings);
      if (files.empty())
        return print_warning("there is no profile of memory: " + profile::why_no_heap_profile());
      // All at once, as they are saved later: each pass has to open the binaries anew.
      profile::look_up_names(files, paths_);
      const profile::Profile loaded = profile::load_profile(files, {.paths = paths_}, warnings);
      const profile::TextOptions options{
          .style = Style::for_stream(STDERR_FILENO), .rows = 5, .functions_only = true};
      write_all(STDERR_FILENO, '\n' + text_report(loaded, summarize(loaded), options) + '\n');
      print_warnings(doubts_about_memory(loaded));
    }
    print_note("for the whole profile of memory: sonde profile --memory " + shell_word(folder_));
  } catch (const std::exception& error) {
    print_warning(error.what());
  }
}

void Reporter::report_on_time() const {
  try {
    Warnings warnings;
    if (record::own_rank().number < 0) {
      const profile::Profile loaded =
          profile::load_profile(profile::find_profiles({folder_}, warnings),
                                {.paths = paths_, .filter = {.folds_start_up = true}}, warnings);
      const profile::TextOptions options{
          .style = Style::for_stream(STDERR_FILENO), .rows = 10, .functions_only = true};
      write_all(STDERR_FILENO, '\n' + text_report(loaded, summarize(loaded), options) + '\n');
      if (const std::string few = too_few_samples(loaded); !few.empty()) print_warning(few);
    }
    print_note("for the whole profile: sonde profile " + folder_);
  } catch (const std::exception& error) {
    print_warning(error.what());
  }
}

void report_on_trace(const std::string& folder) {
  Warnings ignored;
  if (std::ranges::any_of(trace::find_traces(folder, ignored), [](const std::string& path) {
        return path.ends_with(record::kTraceSuffix);
      }))
    return print_note("for the trace: sonde trace summary " + folder);
  const bool has_cuda = is_regular_file(own_file("lib/libsonde_cupti.so"));
  print_warning(fmt::format(
      "nothing was traced: the job made no call to OpenCL, {}NVTX, Stream Computing's runtime or "
      "sonde/trace.h{}; HIP needs --hip, and Ascend --ascend",
      has_cuda ? "CUDA, " : "", has_cuda ? "" : ", and this build has no CUDA"));
}

void Reporter::report_on_job(When when) {
  const bool only_if_slow = when == if_slow;
  try {
    Warnings warnings;
    const verdict::Run run(std::vector{folder_}, run_options(!only_if_slow), warnings);
    const verdict::Verdict verdict = judge(run, warnings);
    const bool is_known = when == unless_crash && verdict.outcome == verdict::Outcome::crash;
    if (!is_known && is_worth_printing(run, verdict, only_if_slow)) {
      for (const std::string& error : run.errors()) warnings.add(error);
      print_warnings(warnings.list());
      const verdict::TextOptions text{.style = Style::for_stream(STDERR_FILENO),
                                      .language = language_,
                                      .width = text_width(STDERR_FILENO),
                                      .more = shell_word(folder_),
                                      .sysroot = paths_.sysroot};
      write_all(STDERR_FILENO, '\n' + verdict_text(run, verdict, text));
    }
    save_names(run, true);
  } catch (const std::exception& error) {
    print_warning(error.what());
  }
}

}  // namespace sonde::launch
