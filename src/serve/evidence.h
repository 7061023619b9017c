// A job's evidence as it was at one moment, and the verdict on it. Thread-safe.
#pragma once

#include <mutex>

#include "profile/model.h"
#include "verdict/run.h"
#include "verdict/verdict.h"

namespace sonde::serve {

class Evidence {
 public:
  // `paths` are those that `run` was read from.
  Evidence(std::shared_ptr<const verdict::Run> run, verdict::Verdict verdict,
           const std::vector<std::string>& paths, std::vector<std::string> source_folders,
           const std::vector<std::string>& warnings);

  std::string_view name() const { return base_name(paths_[0]); }
  const verdict::Run& run() const { return *run_; }
  const verdict::Verdict& verdict() const { return verdict_; }

  // When the first and the last record was made, on the wall clock; 0 if none says.
  int64_t begin_ns() const { return begin_ns_; }
  int64_t end_ns() const { return end_ns_; }

  // Each is null if the run has none. They throw Error if it cannot be read.
  const profile::Profile* profile();
  const profile::Profile* heap();

  // Whether a file, with its links resolved, is one of the paths or below one.
  bool holds(const std::string& file) const;
  const std::vector<std::string>& source_folders() const { return source_folders_; }

  Warnings warnings;

 private:
  void find_extent();
  const profile::Profile* load(const std::vector<File>& files,
                               std::optional<profile::Profile>& loaded);

  std::shared_ptr<const verdict::Run> run_;
  verdict::Verdict verdict_;
  std::vector<std::string> paths_;
  std::vector<std::string> source_folders_;
  int64_t begin_ns_ = 0;
  int64_t end_ns_ = 0;

  std::mutex mutex_;
  std::optional<profile::Profile> profile_;
  std::optional<profile::Profile> heap_;
};

// Throws Error if there is none.
std::shared_ptr<Evidence> read_evidence(const std::string& path, const symbols::SearchPaths& search,
                                        const std::vector<std::string>& source_folders);

}  // namespace sonde::serve
