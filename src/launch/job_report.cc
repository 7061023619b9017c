#include "launch/job_report.h"

#include <unistd.h>

#include <algorithm>

#include "base/program.h"
#include "base/system.h"
#include "base/text.h"
#include "profile/builder.h"
#include "profile/text_report.h"
#include "record/writer.h"
#include "stacks/read/inputs.h"
#include "stacks/write/text_report.h"
#include "trace/timeline.h"
#include "verdict/verdict.h"

namespace sonde::launch {

bool has_evidence(const std::string& folder, bool has_failed) {
  Warnings ignored;
  const stacks::Inputs inputs =
      stacks::read_run_folder(folder, ignored, record::host_prefix(host_name()));
  if (has_failed &&
      std::ranges::any_of(devices::find_symptoms(folder, ignored), &devices::Symptom::is_grave))
    return true;
  return std::ranges::any_of(inputs.processes, [&](const stacks::Process& process) {
    return process.has_crashed() || (has_failed && process.was_terminated);
  });
}

std::string output_file(const std::string& folder) {
  const int32_t rank = record::own_rank().number;
  return rank < 0 ? folder + "/output.log" : fmt::format("{}/output-rank{}.log", folder, rank);
}

void keep_ascend_logs(const std::string& folder, std::filesystem::file_time_type start) {
  namespace fs = std::filesystem;
  if ((environment("ASCEND_PROCESS_LOG_PATH") + environment("ASCEND_WORK_PATH")).empty()) return;
  const std::string root = logs::ascend_log_root();
  Warnings ignored;
  for (const std::string& name : list_files(root, ignored, base_name(folder))) {
    const bool is_plog =
        base_name(name).starts_with("plog-") || base_name(name).starts_with("device-");
    const fs::path copy = fs::path(folder) / "ascend" / name;
    std::error_code error;
    // File times are coarser than the clock.
    if (!is_plog ||
        fs::last_write_time(join_path(root, name), error) < start - std::chrono::milliseconds(20))
      continue;
    fs::create_directories(copy.parent_path(), error);
    fs::copy_file(join_path(root, name), copy, fs::copy_options::overwrite_existing, error);
  }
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

void report_on_trace(const std::string& folder) {
  Warnings ignored;
  if (std::ranges::any_of(trace::find_traces(folder, ignored), [](const std::string& path) {
        return path.ends_with(record::kTraceSuffix);
      }))
    return print_note("for the trace: sonde trace summary " + folder);
  print_warning(
      is_regular_file(own_file("lib/libsonde_cupti.so"))
          ? "nothing was traced: the job made no call to OpenCL, CUDA, NVTX or sonde/trace.h"
          : "nothing was traced: the job made no call to OpenCL, NVTX or sonde/trace.h, and this "
            "build has no CUDA");
}

void report_on_job(const std::string& folder, const symbols::SearchPaths& paths,
                   const std::string& occasion) {
  try {
    Warnings warnings;
    const verdict::Evidence evidence = verdict::gather(folder, paths, {}, warnings);
    const Style style = Style::for_stream(STDERR_FILENO);
    if (!evidence.stacks.groups.empty() || !evidence.stacks.members.empty()) {
      write_all(STDERR_FILENO, '\n' + text_report(evidence.stacks, {style}));
    }
    print_warnings(warnings.list());
    write_all(STDERR_FILENO, '\n' + verdict_text(judge(evidence, folder), style));
    print_note(fmt::format("{}; to see this again: sonde report {}", occasion, folder));
  } catch (const std::exception& error) {
    print_warning(error.what());
  }
}

}  // namespace sonde::launch
