// Makes a run folder ready without ever destroying the evidence of a failed run.
#pragma once

#include <string>
#include <vector>

#include "record/format.h"

namespace sonde::launch {

using record::own_rank;

bool is_run_folder(const std::string& path);

// Each `sonde run` has one small file by which the others know of it.
std::string presence_file(const std::string& folder);

// Joins the folder if another rank of the same job has made it. Otherwise moves an earlier run
// aside: a good one to "<path>.old", a failed one to a dated name. Returns the path to use, which
// differs from `path` if a job that is still running has that or it cannot be written, and is empty
// if there is no room anywhere. Throws Error if `path` holds something else.
std::string prepare_run_folder(const std::string& path);

// This `sonde run`'s own file in the folder.
class JobFile {
 public:
  JobFile(const std::string& folder, const std::vector<std::string>& command);

  // A failure is only a warning: the job matters more than its record.
  void write(const record::Job& job, record::Watch watch, const std::vector<record::Idle>& idle);

 private:
  std::string path_;
  record::Process identity_;
  std::vector<std::string> command_;
  bool has_failed_ = false;
};

}  // namespace sonde::launch
