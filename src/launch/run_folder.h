// Makes a run folder ready without ever destroying the evidence of a failed run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch/identity.h"
#include "record/format.h"

namespace sonde::launch {

bool is_run_folder(const std::string& path);

// This `sonde run`'s own file in the folder. It shows from the start that the folder is in use.
class JobFile {
 public:
  JobFile(const std::string& folder, const std::vector<std::string>& command);

  const std::string& folder() const { return folder_; }

  // A failure is only a warning: the job matters more than its record.
  void write(const record::Job& job, record::Watch watch, const std::vector<record::Idle>& idle);

 private:
  std::string folder_;
  std::string path_;
  record::Process identity_;
  std::vector<std::string> command_;
  bool has_failed_ = false;
};

// Joins the folder if another rank of the same job has made it. Otherwise moves an earlier run
// aside: a good one to "<path>.old", a failed one to a dated name. The folder differs from `path`
// if a job that may still be running has that or it cannot be written, and there is none if there
// is no room anywhere. Throws Error if `path` holds something else.
std::optional<JobFile> prepare_run_folder(const std::string& path, const JobIdentity& identity,
                                          const std::vector<std::string>& command);

}  // namespace sonde::launch
