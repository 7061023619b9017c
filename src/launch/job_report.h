#pragma once

#include <filesystem>

#include "launch/job.h"
#include "launch/preload.h"
#include "verdict/run.h"

namespace sonde::launch {

// Whether a process on this host has failed, although this `sonde run`'s job ended with status 0.
bool has_hidden_failure(const std::string& folder);

// The variables that send runtimes' own log files into the folder, unless the user has set them.
Environment log_environment(const std::string& folder);

// Copies those log files, written since `start`, for which the user has chosen a place.
void keep_runtime_logs(const std::string& folder, std::filesystem::file_time_type start);

// Reads the folder on behalf of a `sonde run`, and keeps the names that it has looked up. It throws
// nothing.
class Reporter {
 public:
  enum When : uint8_t { always, if_slow, unless_crash };

  Reporter(std::string folder, const JobOptions& options);

  // Prints the verdict on stderr, unless it only repeats the exit status. Then it saves the names.
  void report_on_job(When when = always);

  // The top of each profile that was asked for; or, while other ranks may still run, only where to
  // find them.
  void report_on_profiles(const JobOptions& options) const;

  // Puts the functions and lines of the records' addresses into the folder, so that it reads the
  // same without the binaries. Those of this host's records, or of all.
  void save_names(bool of_all);

 private:
  verdict::RunOptions run_options(bool reads_logs) const;
  void report_on_time() const;
  void report_on_memory() const;
  void save_names(const verdict::Run& run, bool of_all);

  std::string folder_;
  symbols::SearchPaths paths_;
  job::Language language_;
  std::shared_ptr<verdict::SavedNames> names_ = std::make_shared<verdict::SavedNames>(true);
};

void report_on_trace(const std::string& folder);

}  // namespace sonde::launch
