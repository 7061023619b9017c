// Stays beside a job from its start to its end: passes signals on, takes snapshots when they are
// due or asked for, and reports if it is the first of the job's `sonde run`s to see the need.
#pragma once

#include "launch/device_sampler.h"
#include "launch/job_report.h"
#include "launch/machine.h"
#include "launch/memory_watch.h"
#include "launch/output.h"
#include "launch/run_folder.h"
#include "launch/silence.h"
#include "launch/system_watch.h"

namespace sonde::launch {

class Supervisor {
 public:
  // Starts the job. `output` may be null.
  Supervisor(const JobOptions& options, const LinkOptions& links, JobFile& file,
             OutputWatch* output, const Environment& variables, const IgnoredSignals& ignored);

  // Returns the status to exit with, unless it ends by the job's signal.
  int run();

 private:
  void watch();
  void tend_node();
  void save_state();
  void take_snapshots(const stacks::Sampling& sampling);
  void answer(const Request& request);
  void serve_request();
  std::optional<Request> raise(Request::Occasion occasion, const stacks::Sampling& sampling);
  void collect(const Request& request);
  void report();

  void pass_on_termination(bool is_unpassed);
  void end_job();
  void time_out(const std::string& occasion);
  void check_silence();
  void act_on_silence();

  void wind_up();
  void conclude();
  int exit_status();

  const JobOptions& options_;
  std::string folder_;
  bool has_store_;
  JobFile& file_;
  OutputWatch* output_;
  Witness witness_;
  Peers peers_;
  Reporter reporter_;
  std::optional<DeviceSampler> sampler_;
  bool is_tending_ = false;
  std::optional<int64_t> oom_kills_ = count_oom_kills();
  std::filesystem::file_time_type started_ = std::filesystem::file_time_type::clock::now();
  std::optional<Child> child_;
  record::Job job_;
  record::Watch watch_;
  SystemWatch system_{folder_};
  MemoryWatch memory_{folder_};
  std::optional<Silence> silence_;
  std::vector<std::string> snapshots_;  // The names of its latest.

  bool has_seen_failure_ = false;             // Another one has reported it.
  bool is_concluded_ = false;                 // The last snapshots of the job are taken.
  std::optional<Request::Occasion> awaited_;  // Another one is to report on it.
  std::optional<Request> unreported_;         // Its snapshots are in, and this one is to report.
  Clock::time_point report_by_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point saved_;
};

}  // namespace sonde::launch
