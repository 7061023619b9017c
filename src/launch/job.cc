#include "launch/job.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>

#include "base/program.h"
#include "base/system.h"
#include "base/terminal.h"
#include "base/text.h"
#include "launch/child.h"
#include "launch/communication.h"
#include "launch/device_sampler.h"
#include "launch/job_report.h"
#include "launch/machine.h"
#include "launch/output.h"
#include "launch/peers.h"
#include "launch/ras.h"
#include "launch/run_folder.h"
#include "launch/system_watch.h"
#include "launch/watchdog.h"
#include "record/writer.h"
#include "stacks/names.h"

namespace sonde::launch {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kTimedOut = 124;

// SIGKILL follows SIGTERM within a second under mpirun.
constexpr stacks::Sampling kHasty = {2, 0.1};
constexpr stacks::Sampling kBrief = {3, 0.15};

// How long the verdict waits for a job that was sent SIGTERM to finish printing.
constexpr std::chrono::seconds kLongestShutdown(10);

// An MPI launcher may kill every rank, the reporter among them, as soon as one has ended.
bool may_be_killed_soon() { return own_rank().launcher == record::Launcher::mpi; }

// Whether a job that has ended well is looked at for slowness. Reading a large one's records would
// hold its nodes.
bool may_be_worth_judging(Seconds duration) {
  constexpr int32_t kLargestJudged = 1024;
  return duration > Seconds(0.25) && own_rank().number <= 0 &&
         record::own_placement().job_size <= kLargestJudged;
}

// An MPI launcher names a rank's signal, and MPICH's takes its own status from it.
void pass_on_fault(int wait_status) {
  const bool has_launcher =
      !environment("PMI_FD").empty() || !environment("PMIX_NAMESPACE").empty();
  if (!has_launcher || !WIFSIGNALED(wait_status) || !stacks::is_fault_signal(WTERMSIG(wait_status)))
    return;
  prctl(PR_SET_DUMPABLE, 0);  // The job's core dump must not be replaced.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, WTERMSIG(wait_status));
  std::signal(WTERMSIG(wait_status), SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  raise(WTERMSIG(wait_status));
}

Environment job_environment(const JobOptions& options, const std::string& folder) {
  Environment variables = agent_environment(folder, options.records_comm);
  if (options.log) variables.merge(log_environment(folder));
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
    std::signal(SIGXFSZ, SIG_IGN);
    if (output_)
      output_->start(options.log ? join_path(folder_, record::output_name(own_rank().number)) : "");
    if (options.is_watchdog) watchdog_.emplace(folder_, *options.stall_s);
    job_.child = child_.pid();
    watch_.is_script = is_shell_script(options.command[0]) ? 1 : 0;
    save_state();
    peers_.mark_answered(0);
  }

  int run() {
    while (!child_.status()) watch();
    watch_.ended_ns = wall_clock_ns();
    system_.finish();
    output_.reset();
    job_.wait_status = *child_.status();
    if (oom_kills_)
      job_.oom_kills = static_cast<int32_t>(count_oom_kills().value_or(0) - *oom_kills_);
    save_state();
    if (job_.wait_status != 0 && !is_concluded_) sample_devices_now();
    peers_.mark_answered(Peers::kNoMore);
    if (options_.profile && own_rank().number <= 0) report_on_profile(folder_, options_.paths);
    if (options_.trace && own_rank().number <= 0) report_on_trace(folder_);
    if (!is_concluded_) conclude();
    if (unreported_) report();
    // A launcher ends all ranks when one ends, the reporter among them.
    if (awaits_report_) peers_.await_stage(Request::reported);
    sampler_.reset();
    if (job_.timed_out == 0) pass_on_fault(job_.wait_status);
    return job_.timed_out != 0 ? kTimedOut : shell_status(job_.wait_status);
  }

 private:
  void watch() {
    const int signal =
        child_.wait_for_signal(std::min(peers_.poll_interval(), system_.time_to_next()));
    if (signal == SIGTERM) pass_on_termination();
    if (signal != SIGTERM && signal != 0) watch_.interrupted_ns = wall_clock_ns();
    if (!child_.status())
      system_.look(child_.pid(), output_ && !options_.progress.empty() ? output_->matches() : 0);
    if (!child_.status()) serve_request();
    if (!child_.status()) check_clocks();
    if (child_.status()) return;
    if (unreported_ && Clock::now() > report_by_) report();
    if (Clock::now() - saved_ > std::chrono::nanoseconds(record::kHeartbeatNs)) save_state();
  }

  void save_state() {
    file_.write(job_, watch_, system_.idle_stretches());
    saved_ = Clock::now();
  }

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

  void take_snapshots(const stacks::Sampling& sampling) {
    save_state();
    if (own_rank().number >= 0) publish_records(child_.processes());
    try {
      for (const stacks::Observed& observed :
           stacks::observe(child_.processes(), sampling, folder_)) {
        if (!observed.file.empty()) save(observed, folder_);
      }
    } catch (const std::exception& error) {
      print_warning(error.what());
    }
    ask_for_flights(child_.processes());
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

  void collect(const Request& request) {
    peers_.await_answers(request);
    unreported_ = request;
  }

  void report() {
    if (options_.log) keep_runtime_logs(folder_, started_);
    report_on_job(folder_, options_);
    peers_.advance(*std::exchange(unreported_, std::nullopt), Request::reported);
  }

  void serve_request() {
    const std::optional<Request> request = peers_.read_request();
    if (!request || std::exchange(served_, request->ticket) == request->ticket) return;
    if (request->stage == Request::asked) take_snapshots(request->sampling);
    peers_.mark_answered(request->ticket);
    if (request->occasion == Request::look) return;
    is_concluded_ = awaits_report_ = true;
    if (request->occasion == Request::timeout) end_job();
  }

  void pass_on_termination() {
    job_.ending_ns = wall_clock_ns();
    const std::optional<Request> request =
        is_concluded_ ? std::nullopt
                      : raise("failure", Request::failure, own_rank().number < 0 ? kBrief : kHasty);
    save_state();
    kill(child_.pid(), SIGTERM);
    if (!request) return;
    collect(*request);
    report_by_ = Clock::now() + kLongestShutdown;
    if (may_be_killed_soon()) report();
  }

  // Ending one rank would disturb the others before their snapshots.
  void end_job() {
    if (awaits_report_) peers_.await_stage(Request::collected);
    job_.timed_out = 1;
    job_.ending_ns = wall_clock_ns();
    save_state();
    child_.end_with_descendants();
  }

  // The verdict comes after whatever the job prints as it is ended.
  void time_out(const std::string& occasion) {
    job_.timed_out = 1;
    if (const auto request = raise("timeout", Request::timeout, {})) {
      collect(*request);
      if (options_.records_comm) ask_ras(folder_);
      print_note(occasion);
      if (may_be_killed_soon()) {
        report();
      } else {
        peers_.advance(*request, Request::collected);
      }
    }
    end_job();
  }

  void check_clocks() {
    if (options_.timeout_s && Clock::now() - start_ > Seconds(*options_.timeout_s)) {
      return time_out(fmt::format("the job is ended, having run for {:g} s", *options_.timeout_s));
    }
    if (!options_.stall_s || !has_stalled()) return;
    const char* missing = watchdog_                   ? "made no progress"
                          : options_.progress.empty() ? "printed nothing"
                                                      : "printed no progress";
    const std::string silence =
        fmt::format("{} for {:g} s", missing, static_cast<double>(watch_.silence_ns) / 1e9);
    if (options_.kill_at_stall) return time_out("the job is ended, having " + silence);
    if (const auto request = raise("stall-" + progress_, Request::look, {})) {
      collect(*request);
      if (options_.records_comm) ask_ras(folder_);
      print_note(fmt::format("the job has {}, and goes on", silence));
      report();
    }
  }

  // True once for each silence of the whole job.
  bool has_stalled() {
    const auto now = Clock::now();
    Seconds limit(*options_.stall_s);
    if (now - last_shared_ < (watchdog_ ? std::min(limit / 4, Seconds(1)) : limit / 8))
      return false;
    last_shared_ = now;
    const bool has_printed = std::exchange(own_progress_, output_->progress()) != own_progress_;
    if ((watchdog_ && watchdog_->has_advanced(child_.processes(), own_progress_ != 0)) ||
        has_printed)
      peers_.note_progress();
    if (const std::string word = peers_.read_progress(); word != progress_) {
      progress_ = word;
      quiet_since_ = now;
      probes_ = 0;
      if (std::exchange(watch_.silence_ns, 0) != 0) save_state();
    }
    if (!quiet_since_) return false;
    if (watchdog_ && is_hopeless(now - *quiet_since_))
      limit =
          std::min<Seconds>(limit, std::chrono::floor<std::chrono::seconds>(now - *quiet_since_));
    if (now - *quiet_since_ < limit) return false;
    watch_.silence_ns = std::chrono::duration_cast<std::chrono::nanoseconds>(limit).count();
    watch_.silent_since_ns =
        wall_clock_ns() - std::chrono::nanoseconds(now - *quiet_since_).count();
    quiet_since_.reset();
    save_state();
    return true;
  }

  // Looks at the records after 3 s of standstill, and then ever more seldom. A process that has
  // jumped out of its fault's handler is told from one that hangs in it by a snapshot.
  bool is_hopeless(Seconds standstill) {
    if (standstill < Seconds(probes_ == 0 ? 1 : 1.5 * std::pow(2, probes_))) return false;
    if (probes_++ == 0) {
      if (own_rank().number >= 0) publish_records(child_.processes());
      return false;
    }
    if (!peers_.claim(fmt::format("probe-{}-{}", progress_, probes_))) return false;
    if (is_deadlocked(folder_)) return true;
    if (!has_recorded_crash(folder_)) return false;
    take_snapshots(kHasty);
    return has_recorded_crash(folder_);
  }

  // The job's process has ended by itself. Whoever has pressed Ctrl-C or closed a pipe knows why.
  void conclude() {
    const int status = job_.wait_status;
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    const bool was_interrupted = watch_.ended_ns - watch_.interrupted_ns <
                                 std::chrono::nanoseconds(kLongestShutdown).count();
    if (status == 0 || signal == SIGINT || signal == SIGPIPE || was_interrupted) {
      if (!was_interrupted && has_hidden_failure(folder_) && peers_.claim("aside"))
        return report_on_job(folder_, options_);
      if (status == 0 && may_be_worth_judging(Clock::now() - start_))
        report_on_job(folder_, options_, true);
    } else if (const auto request = raise("failure", Request::failure, kHasty)) {
      collect(*request);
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
  record::Watch watch_;
  SystemWatch system_{folder_};
  std::optional<Watchdog> watchdog_;
  int probes_ = 0;  // Of this standstill.

  uint32_t served_ = 0;
  bool is_concluded_ = false;  // The last snapshots of the job are taken.
  bool awaits_report_ = false;
  std::optional<Request> unreported_;  // Its snapshots are in, and this one is to report.
  Clock::time_point report_by_;

  Clock::time_point start_ = Clock::now();
  Clock::time_point saved_;
  Clock::time_point last_shared_ = start_;
  std::optional<Clock::time_point> quiet_since_ = start_;
  uint64_t own_progress_ = 0;
  std::string progress_ = "0";
};

}  // namespace

int run_job(const JobOptions& options) {
  auto output = options.stall_s || options.log || !options.progress.empty()
                    ? std::make_unique<OutputWatch>(options.progress)
                    : nullptr;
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
