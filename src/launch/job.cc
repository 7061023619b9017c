#include "launch/job.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/program.h"
#include "base/system.h"
#include "base/terminal.h"
#include "base/text.h"
#include "launch/child.h"
#include "launch/device_sampler.h"
#include "launch/job_report.h"
#include "launch/machine.h"
#include "launch/output.h"
#include "launch/peers.h"
#include "launch/run_folder.h"
#include "record/writer.h"
#include "stacks/names.h"

namespace sonde::launch {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kTimedOut = 124;

// SIGKILL follows SIGTERM within a second under mpirun.
constexpr stacks::Sampling kHasty = {2, 0.1};

Environment job_environment(const JobOptions& options, const std::string& folder) {
  Environment variables = agent_environment(folder);
  // All jobs share the default tree, so this one's files could not be told from others'.
  if (options.log &&
      (environment("ASCEND_PROCESS_LOG_PATH") + environment("ASCEND_WORK_PATH")).empty()) {
    variables["ASCEND_PROCESS_LOG_PATH"] = real_path(folder) + "/ascend";
  }
  std::string ranks;
  for (const auto& [first, last] : options.ranks) ranks += fmt::format(" {} {}", first, last);
  variables[record::kProfileVariable] = variables[record::kTraceVariable] = "";
  if (const auto& profile = options.profile) {
    variables[record::kProfileVariable] =
        fmt::format("{} {} {:d} {} {}{}", profile->period_ns, static_cast<int>(profile->clock),
                    profile->wall, profile->start_ns, profile->end_ns, ranks);
  }
  if (const auto& trace = options.trace) {
    variables.merge(tracer_environment());
    if (options.has_counters) variables[record::kCountersVariable] = "1";
    variables[record::kTraceVariable] = fmt::format(
        "{} {:d} {} {}{}", trace->limit, trace->cpu_time, trace->start_ns, trace->end_ns, ranks);
  }
  return variables;
}

class Supervisor {
 public:
  Supervisor(const JobOptions& options, std::string folder, std::unique_ptr<OutputWatch> output)
      : options_(options),
        folder_(std::move(folder)),
        file_(folder_, options.command),
        peers_(folder_),
        output_(std::move(output)),
        sampler_(start_sampler()),
        child_(options.command, job_environment(options, folder_), [this] {
          if (output_) output_->redirect();
        }) {
    std::signal(SIGPIPE, SIG_IGN);
    if (output_) output_->start(options.log ? output_file(folder_) : "");
    job_.child = child_.pid();
    file_.write(job_);
    peers_.mark_answered(0);
  }

  int run() {
    while (!child_.status()) {
      if (child_.wait_for_termination_request(peers_.poll_interval())) pass_on_termination();
      if (!child_.status()) serve_request();
      if (!child_.status()) check_clocks();
    }
    output_.reset();
    job_.wait_status = *child_.status();
    if (oom_kills_)
      job_.oom_kills = static_cast<int32_t>(count_oom_kills().value_or(0) - *oom_kills_);
    file_.write(job_);
    if (job_.wait_status != 0 && !is_concluded_) sample_devices_now();
    peers_.mark_answered(Peers::kNoMore);
    if (options_.profile && own_rank().number <= 0) report_on_profile(folder_, options_.paths);
    if (options_.trace && own_rank().number <= 0) report_on_trace(folder_);
    if (!is_concluded_) conclude();
    // A launcher ends all ranks when one ends, the reporter among them.
    if (awaits_report_) peers_.await_report();
    return job_.timed_out != 0 ? kTimedOut : shell_status(job_.wait_status);
  }

 private:
  // One for each node. It starts before the job, so that it is not taken for a part of it.
  std::unique_ptr<DeviceSampler> start_sampler() const {
    if (options_.device_interval_s == 0 ||
        (own_rank().number >= 0 && !peers_.claim(record::host_prefix(host_name()) + "devices")))
      return nullptr;
    return std::make_unique<DeviceSampler>(folder_, options_.device_interval_s);
  }

  void sample_devices_now() const {
    if (sampler_) sampler_->sample_now();
  }

  void take_snapshots(const stacks::Sampling& sampling) const {
    try {
      for (const stacks::Observed& observed :
           stacks::observe(child_.processes(), sampling, folder_)) {
        if (!observed.file.empty()) save(observed, folder_);
      }
    } catch (const std::exception& error) {
      print_warning(error.what());
    }
    sample_devices_now();
  }

  // Takes this one's share of the snapshots. Returns the request if this one is to report.
  std::optional<Request> raise(const std::string& event, Request::Occasion occasion,
                               const stacks::Sampling& sampling) {
    const bool is_last = occasion != Request::look;
    std::optional<Request> request;
    if (peers_.claim(event)) {
      request = {new_ticket(), occasion, sampling};
      served_ = request->ticket;
      peers_.ask(*request);
    }
    if (!child_.status() && (request || is_last)) take_snapshots(sampling);
    if (request || is_last) peers_.mark_answered(is_last ? Peers::kNoMore : served_);
    is_concluded_ |= is_last;
    awaits_report_ |= is_last && !request;
    return request;
  }

  void report(const Request& request, const std::string& occasion) {
    peers_.await_answers(request);
    if (options_.log) keep_ascend_logs(folder_, started_);
    report_on_job(folder_, options_.paths, occasion);
    peers_.mark_reported(request);
  }

  void serve_request() {
    const std::optional<Request> request = peers_.read_request();
    if (!request || std::exchange(served_, request->ticket) == request->ticket) return;
    if (!request->is_reported) take_snapshots(request->sampling);
    peers_.mark_answered(request->ticket);
    if (request->occasion == Request::look) return;
    is_concluded_ = awaits_report_ = true;
    if (request->occasion == Request::timeout) end_job();
  }

  void note_ending() {
    job_.ending_ns = wall_clock_ns();
    file_.write(job_);
  }

  void pass_on_termination() {
    const std::optional<Request> request =
        is_concluded_ ? std::nullopt : raise("failure", Request::failure, kHasty);
    note_ending();
    kill(child_.pid(), SIGTERM);
    if (request) report(*request, "the job was sent SIGTERM");
  }

  void end_job() {
    if (std::exchange(awaits_report_, false)) peers_.await_report();
    job_.timed_out = 1;
    note_ending();
    child_.end_with_descendants();
  }

  void time_out(const std::string& occasion) {
    job_.timed_out = 1;
    file_.write(job_);
    if (const auto request = raise("timeout", Request::timeout, {})) report(*request, occasion);
    end_job();
  }

  void check_clocks() {
    if (options_.timeout_s && Clock::now() - start_ > Seconds(*options_.timeout_s)) {
      return time_out(fmt::format("the job is ended, having run for {:g} s", *options_.timeout_s));
    }
    if (!options_.stall_s || !has_stalled()) return;
    const std::string silence =
        fmt::format("printed {} for {:g} s", options_.progress.empty() ? "nothing" : "no progress",
                    *options_.stall_s);
    if (options_.kill_at_stall) return time_out("the job is ended, having " + silence);
    if (const auto request = raise("stall-" + progress_, Request::look, {})) {
      report(*request, fmt::format("the job has {}, and goes on", silence));
    }
  }

  // True once for each silence of the whole job.
  bool has_stalled() {
    const auto now = Clock::now();
    const Seconds limit(*options_.stall_s);
    if (now - last_shared_ < limit / 8) return false;
    last_shared_ = now;
    if (std::exchange(own_progress_, output_->progress()) != own_progress_) peers_.note_progress();
    if (const std::string word = peers_.read_progress(); word != progress_) {
      progress_ = word;
      quiet_since_ = now;
    }
    if (!quiet_since_ || now - *quiet_since_ < limit) return false;
    quiet_since_.reset();
    return true;
  }

  // The job's process has ended by itself.
  void conclude() {
    const int status = job_.wait_status;
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    const bool was_killed = signal != 0 && signal != SIGINT && signal != SIGPIPE;
    const bool has_log = options_.log && status != 0;
    if (!was_killed && !has_log && !(status != 0 && job_.oom_kills > 0) &&
        !has_evidence(folder_, status != 0))
      return;
    const int32_t rank = own_rank().number;
    const std::string occasion =
        fmt::format("{} {}", rank < 0 ? "the job" : fmt::format("rank {}", rank),
                    stacks::describe_status(status));
    if (status == 0) {
      if (peers_.claim("aside")) report_on_job(folder_, options_.paths, occasion);
    } else if (const auto request = raise("failure", Request::failure, kHasty)) {
      report(*request, occasion);
    }
  }

  const JobOptions& options_;
  std::string folder_;
  JobFile file_;
  Peers peers_;
  std::unique_ptr<OutputWatch> output_;
  std::unique_ptr<DeviceSampler> sampler_;
  std::optional<int64_t> oom_kills_ = count_oom_kills();
  std::filesystem::file_time_type started_ = std::filesystem::file_time_type::clock::now();
  Child child_;
  record::Job job_;

  uint32_t served_ = 0;
  bool is_concluded_ = false;  // The last snapshots of the job are taken.
  bool awaits_report_ = false;

  Clock::time_point start_ = Clock::now();
  Clock::time_point last_shared_ = start_;
  std::optional<Clock::time_point> quiet_since_ = start_;
  uint64_t own_progress_ = 0;
  std::string progress_ = "0";
};

}  // namespace

int run_job(const JobOptions& options) {
  auto output =
      options.stall_s || options.log ? std::make_unique<OutputWatch>(options.progress) : nullptr;
  const std::string folder = prepare_run_folder(options.folder);
  if (folder.empty()) {
    output.reset();
    become_program(options.command);
    fail_errno(options.command[0], "start");
  }
  if (const std::string why = why_agent_cannot_load(options.command[0]); !why.empty()) {
    print_warning(why + ", so the agent cannot load and a crash in it will not be recorded");
  }
  return Supervisor(options, folder, std::move(output)).run();
}

}  // namespace sonde::launch
