// All the evidence on one job, read once.
#pragma once

#include "comm/model.h"
#include "comm/read/records.h"
#include "logs/analyze/diagnosis.h"
#include "stacks/analyze/analysis.h"
#include "stacks/read/inputs.h"
#include "system/model.h"
#include "verdict/saved_names.h"

namespace sonde::verdict {

struct RunOptions {
  symbols::SearchPaths paths;
  std::shared_ptr<SavedNames> names;  // Takes the run's, if it is given.
  std::vector<std::string> rule_files;
  std::vector<std::string> baseline;  // The logs of a good run.
  stacks::AnalysisOptions analysis;
  std::string executable;    // The program of core dumps, if it has moved.
  bool dumps_only = false;   // Leave logs, traces and device samples alone.
  bool are_records = false;  // The paths are files of a run folder, known by their names.
  bool reads_logs = true;    // And traces.
};

// Its parts point into each other, so it can be neither copied nor moved.
class Run {
 public:
  // Files of any kind, archives, and folders, each of which is listed once. What cannot be read is
  // noted in errors() or `warnings`. Throws Error if the rules are bad.
  Run(const std::vector<std::string>& paths, const RunOptions& options, Warnings& warnings);
  // Live processes.
  Run(stacks::Inputs&& inputs, const RunOptions& options, Warnings& warnings);
  Run(const Run&) = delete;

  const stacks::Analysis& stacks() const { return stacks_; }
  const std::vector<comm::Flight>& flights() const { return flights_; }
  const std::vector<comm::Flight>& own_flights() const { return own_flights_; }
  const comm::Records& records() const { return records_; }
  const system::History& system() const { return system_; }
  const std::vector<File>& profiles() const { return profiles_; }  // Read only if they are needed.
  const std::vector<File>& heaps() const { return heaps_; }
  const std::map<std::string, int64_t>& device_use() const {
    return device_use_;
  }  // Lately, by host.
  const std::vector<std::string>& traces() const {
    return traces_;
  }  // Read only if they are needed.
  const symbols::SearchPaths& paths() const { return paths_; }
  const logs::Diagnosis& logs() const { return logs_; }
  const std::vector<File>& log_files() const { return log_files_; }
  const job::Roster& roster() const { return stacks_.roster; }
  const std::vector<job::Finding>& findings() const { return findings_; }

  // One for each path that gave nothing.
  const std::vector<std::string>& errors() const { return errors_; }
  bool has_dumps() const;
  // Some rank has gone on since its stacks were taken.
  bool has_outlived_stacks() const { return has_outlived_stacks_; }
  bool is_empty() const {
    return !has_dumps() && logs_.scan.files.empty() && !has_samples_ && traces_.empty();
  }

 private:
  struct Files;

  void add_stacks(stacks::Inputs inputs, stacks::Resolver& resolver, const RunOptions& options,
                  Warnings& warnings);
  void add_records(const Files& files, Warnings& warnings);
  void add_flights(const Files& files);
  void add_logs(const Files& files, const RunOptions& options, Warnings& warnings);
  void add_exceptions(const RunOptions& options, Warnings& warnings);
  void add_samples(const Files& files, Warnings& warnings);
  void add(std::vector<job::Finding> findings);

  stacks::Analysis stacks_;
  std::vector<comm::Flight> flights_;
  std::vector<comm::Flight> own_flights_;
  comm::Records records_;
  system::History system_;
  std::vector<File> profiles_;
  std::vector<File> heaps_;
  std::vector<std::string> traces_;
  std::map<std::string, int64_t> device_use_;
  symbols::SearchPaths paths_;
  std::unique_ptr<logs::Rules> rules_;
  logs::Diagnosis logs_;
  std::vector<File> log_files_;
  bool has_samples_ = false;
  bool has_outlived_stacks_ = false;
  std::vector<job::Finding> findings_;
  std::vector<std::string> errors_;
};

}  // namespace sonde::verdict
