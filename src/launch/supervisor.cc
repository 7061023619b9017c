#include "launch/supervisor.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/system.h"
#include "base/terminal.h"
#include "base/text.h"
#include "launch/communication.h"
#include "launch/ras.h"
#include "launch/reserve.h"
#include "stacks/names.h"

namespace sonde::launch {
namespace {

constexpr int kTimedOut = 124;

// SIGKILL follows SIGTERM within a second under mpirun.
constexpr stacks::Sampling kHasty = {2, 0.1};
constexpr stacks::Sampling kBrief = {3, 0.15};

// How long the verdict waits for a job that was sent SIGTERM to finish printing.
constexpr std::chrono::seconds kLongestShutdown(10);

// An MPI launcher may kill every rank, the reporter among them, as soon as one has ended.
bool may_be_killed_soon() { return own_rank().launcher == record::Launcher::mpi; }

// Reading a large job's records when it has ended well would hold its nodes.
bool is_quick_to_read() {
  constexpr int32_t kLargestRead = 1024;
  return record::own_placement().job_size <= kLargestRead;
}

}  // namespace

// The helpers start before the job, so that they are not taken for a part of it.
Supervisor::Supervisor(const JobOptions& options, const LinkOptions& links, JobFile& file,
                       OutputWatch* output, const Environment& variables,
                       const IgnoredSignals& ignored)
    : options_(options),
      folder_(links.folder),
      has_store_(links.store),
      file_(file),
      output_(output),
      peers_(links, options.paths),
      reporter_(folder_, options) {
  tend_node();
  child_.emplace(options.command, variables, witness_, [&] {
    ignored.restore();
    if (output_ != nullptr) output_->redirect();
  });
  job_.child = child_->pid();
  watch_.is_script = is_shell_script(options.command[0]) ? 1 : 0;
}

// Whatever goes wrong in sonde, the job is waited for and its status given.
int Supervisor::run() {
  try {
    save_state();
    if (output_ != nullptr) output_->start();
    if (options_.stall_s) silence_.emplace(options_, folder_, peers_);
    for (peers_.update(); !child_->status();) watch();
    wind_up();
  } catch (const std::exception& error) {
    print_warning(fmt::format("{}; the job is no longer watched", error.what()));
    while (!child_->status()) {
      if (const Child::Signal signal = child_->wait_for_signal(Seconds(1), -1); signal.is_unpassed)
        kill(child_->pid(), signal.number);
    }
    if (output_ != nullptr) output_->finish();
  }
  sampler_.reset();
  return exit_status();
}

void Supervisor::watch() {
  const Seconds tick(silence_ || options_.timeout_s || peers_.fd() < 0 ? 0.1 : 1);
  const Child::Signal signal = child_->wait_for_signal(
      std::min({tick, system_.time_to_next(), memory_.time_to_next()}), peers_.fd());
  if (signal.number == SIGTERM) pass_on_termination(signal.is_unpassed);
  if (signal.number == SIGINT || signal.number == SIGHUP) watch_.interrupted_ns = wall_clock_ns();
  if (child_->status()) return;
  peers_.update();
  tend_node();
  // The OOM killer may take this process too.
  const bool is_short_of_memory = memory_.look([&] { return child_->processes(); });
  if (is_short_of_memory) system_.make_due();
  system_.look(child_->pid(),
               output_ != nullptr && !options_.progress.empty() ? output_->matches() : 0,
               peers_.view().members);
  if (is_short_of_memory) system_.flush();
  serve_request();
  if (!child_->status() && options_.timeout_s &&
      Clock::now() - start_ > Seconds(*options_.timeout_s))
    time_out(fmt::format("the job is ended, having run for {:g} s", *options_.timeout_s));
  if (!child_->status() && silence_) check_silence();
  if (!child_->status() && unreported_ && Clock::now() > report_by_) report();
}

// What is done once for each node. The watcher's heartbeat speaks for all on its host.
void Supervisor::tend_node() {
  if (!peers_.is_watcher()) return;
  if (!std::exchange(is_tending_, true)) {
    make_reserve(folder_);
    if (options_.device_interval_s != 0) sampler_.emplace(folder_, options_.device_interval_s);
  }
  if (child_ && Clock::now() - saved_ > std::chrono::nanoseconds(record::kHeartbeatNs)) {
    save_state();
    peers_.change(
        [&](MemberState& own) { own.share = std::max(own.share, own_share(child_->processes())); });
  }
}

void Supervisor::save_state() {
  file_.write(job_, watch_, system_.idle_stretches());
  saved_ = Clock::now();
}

void Supervisor::take_snapshots(const stacks::Sampling& sampling) {
  const std::vector<int> pids = child_->processes();
  save_state();
  system_.flush();
  if (own_rank().number >= 0) publish_records(pids);
  try {
    const std::vector<stacks::Observed> all = stacks::observe(pids, sampling, folder_);
    retire_snapshots(folder_, std::exchange(snapshots_, {}));
    for (const stacks::Observed& observed : all) {
      if (!observed.file.empty())
        write_evidence(folder_, snapshots_.emplace_back(file_name_for(observed)), observed.file);
    }
  } catch (const std::exception& error) {
    print_warning(error.what());
  }
  ask_for_flights(pids);
  if (sampler_) sampler_->sample_now();
}

void Supervisor::answer(const Request& request) {
  if (!child_->status() && request.occasion != Request::refresh)
    peers_.change(
        [&](MemberState& own) { own.share = std::max(own.share, own_share(child_->processes())); });
  if (request.occasion == Request::refresh) system_.flush();
  if (request.occasion == Request::refresh && sampler_) sampler_->sample_now();
  // Those who have concluded by themselves have taken theirs.
  const bool has_taken =
      request.is_last() && peers_.own().is_finished && request.occasion == Request::failure;
  if (request.wants_snapshots() && request.stage == Request::asked && !child_->status() &&
      !has_taken)
    take_snapshots(request.sampling);
  peers_.mark_answered(request);
}

void Supervisor::serve_request() {
  const std::optional<Request> request = peers_.next_request();
  if (!request) return;
  answer(*request);
  if (!request->is_last()) return;
  if (request->occasion == Request::failure && request->stage == Request::reported &&
      Clock::now() - start_ < Seconds(10) && !is_concluded_)
    peers_.change([](MemberState& own) { own.is_latecomer = true; });
  has_seen_failure_ |= request->occasion == Request::failure;
  is_concluded_ = true;
  if (!unreported_) awaited_ = request->occasion;
  if (request->occasion == Request::timeout) end_job();
}

// Takes this one's share of the last snapshots. Returns the request if this one is to report.
std::optional<Request> Supervisor::raise(Request::Occasion occasion,
                                         const stacks::Sampling& sampling) {
  std::optional<Request> request;
  if (peers_.claim(occasion == Request::timeout ? "timeout" : "failure")) {
    answer(request.emplace(peers_.ask(occasion, sampling)));
  } else {
    if (!child_->status()) take_snapshots(sampling);
    awaited_ = occasion;
  }
  peers_.change([](MemberState& own) { own.is_finished = true; });
  is_concluded_ = true;
  return request;
}

void Supervisor::collect(const Request& request) {
  peers_.await_answers(request);
  unreported_ = request;
  awaited_.reset();
}

void Supervisor::report() {
  if (options_.log) keep_runtime_logs(folder_, started_);
  reporter_.report_on_job(has_seen_failure_ ? Reporter::unless_crash : Reporter::always);
  peers_.advance(*std::exchange(unreported_, std::nullopt), Request::reported);
}

void Supervisor::pass_on_termination(bool is_unpassed) {
  job_.ending_ns = wall_clock_ns();
  const std::optional<Request> request =
      is_concluded_ ? std::nullopt
                    : raise(Request::failure, own_rank().number < 0 ? kBrief : kHasty);
  save_state();
  if (is_unpassed && !child_->status()) kill(child_->pid(), SIGTERM);
  if (!request) return;
  collect(*request);
  report_by_ = Clock::now() + kLongestShutdown;
  if (may_be_killed_soon()) report();
}

// Ending one rank would disturb the others before their snapshots.
void Supervisor::end_job() {
  if (awaited_) peers_.await_stage(*awaited_, Request::collected);
  job_.timed_out = 1;
  job_.ending_ns = wall_clock_ns();
  save_state();
  child_->end_with_descendants();
}

// The verdict comes after whatever the job prints as it is ended.
void Supervisor::time_out(const std::string& occasion) {
  job_.timed_out = 1;
  if (const auto request = raise(Request::timeout, {})) {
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

void Supervisor::check_silence() {
  if (silence_->has_ended() && std::exchange(watch_.silence_ns, 0) != 0) save_state();
  silence_->follow(*child_, output_->progress());
  if (!silence_->is_too_long(*child_, [this] { take_snapshots(kHasty); })) return;
  if (silence_->is_first_look() && !peers_.claim(silence_->event())) return;
  act_on_silence();
  // It is ended once all its parts can be seen again.
  if (options_.kill_at_stall) silence_->look_again();
}

// The part that cannot be seen may be the one that prints.
void Supervisor::act_on_silence() {
  const Request roll_call = peers_.ask(Request::roll_call, {});
  answer(roll_call);
  const Survey present = peers_.await_answers(roll_call);
  const auto [blindness, has_lost_nodes] =
      peers_.own().is_latecomer ? Blindness{"it began after a failure that may be an earlier attempt's; give each attempt its own --job"}
                                : find_blindness(present, peers_.outage(), has_store_);
  if (silence_->has_ended() || child_->status() ||
      (!blindness.empty() && !silence_->is_first_look()))
    return;
  const char* missing = options_.is_watchdog        ? "made no progress"
                        : options_.progress.empty() ? "printed nothing"
                                                    : "printed no progress";
  const std::string silence = fmt::format("{} for {:g} s", missing, silence_->length().count());
  const bool is_judged = blindness.empty() || has_lost_nodes;
  if (is_judged) {
    watch_.silence_ns =
        std::chrono::duration_cast<std::chrono::nanoseconds>(silence_->length()).count();
    watch_.silent_since_ns = silence_->began_ns();
  }
  if (blindness.empty() && options_.kill_at_stall)
    return time_out("the job is ended, having " + silence);
  if (!blindness.empty())
    print_warning(fmt::format(
        "this part of the job has {}, but sonde {}: {}", silence,
        options_.kill_at_stall ? "does not end it" : "cannot tell whether it hangs", blindness));
  const Request look = peers_.ask(Request::look, {});
  answer(look);
  if (!is_judged) return;
  peers_.await_answers(look);
  if (options_.records_comm) ask_ras(folder_);
  if (blindness.empty()) print_note(fmt::format("the job has {}, and goes on", silence));
  if (options_.log) keep_runtime_logs(folder_, started_);
  reporter_.report_on_job(has_seen_failure_ ? Reporter::unless_crash : Reporter::always);
}

void Supervisor::wind_up() {
  watch_.ended_ns = wall_clock_ns();
  system_.flush();
  if (output_ != nullptr) output_->finish();
  job_.wait_status = *child_->status();
  if (oom_kills_)
    job_.oom_kills = static_cast<int32_t>(count_oom_kills().value_or(0) - *oom_kills_);
  if (job_.oom_kills > 0) watch_.memory_limit = memory_.limit_hit();
  save_state();
  if (sampler_ && job_.wait_status != 0 && !is_concluded_) sampler_->sample_now();
  sampler_.reset();
  // Whoever reports from another folder could not tell that these are old.
  if (has_store_ && !is_concluded_) retire_snapshots(folder_, snapshots_);
  if (own_rank().number <= 0) reporter_.report_on_profiles(options_);
  if (options_.trace && own_rank().number <= 0) report_on_trace(folder_);
  if (!is_concluded_) conclude();
  if (unreported_ || awaited_) peers_.change([](MemberState& own) { own.is_finished = true; });
  if (unreported_) report();
  // A launcher ends all ranks when one ends, the reporter among them.
  if (awaited_) peers_.await_stage(*awaited_, Request::reported);
  if (!peers_.leave()) return;
  remove_reserve(folder_);
  if (!has_store_ && (is_quick_to_read() || options_.profile))
    reporter_.save_names(own_rank().number < 0);
}

// The job's process has ended by itself. Whoever has pressed Ctrl-C or closed a pipe knows why.
void Supervisor::conclude() {
  const int status = job_.wait_status;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  const bool was_interrupted =
      watch_.ended_ns - watch_.interrupted_ns < std::chrono::nanoseconds(kLongestShutdown).count();
  if (status == 0 || signal == SIGINT || signal == SIGPIPE || was_interrupted) {
    if (!was_interrupted && has_hidden_failure(folder_) && peers_.claim("aside"))
      return reporter_.report_on_job();
    if (status == 0 && Clock::now() - start_ > Seconds(0.25) && own_rank().number <= 0 &&
        is_quick_to_read())
      reporter_.report_on_job(Reporter::if_slow);
  } else if (const auto request = raise(Request::failure, kHasty)) {
    collect(*request);
  }
}

// A shell goes on with its loop after Ctrl-C unless its child dies of it. An MPI launcher names a
// rank's signal, and MPICH's takes its own status from it.
int Supervisor::exit_status() {
  if (job_.timed_out != 0) return kTimedOut;
  const int status = *child_->status();
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  const bool has_launcher =
      !environment("PMI_FD").empty() || !environment("PMIX_NAMESPACE").empty();
  if ((signal == SIGINT && child_->was_interrupted()) ||
      (has_launcher && stacks::is_fault_signal(signal)))
    die_of(signal);
  return status == 0 && output_ != nullptr && output_->has_lost_output() ? 1 : shell_status(status);
}

}  // namespace sonde::launch
