#include "base/system.h"
#include "base/text.h"
#include "cli/command.h"
#include "launch/identity.h"
#include "launch/job.h"
#include "profile/write/text_report.h"

namespace sonde::cli {
namespace {

class Run : public Command {
 public:
  Run() {
    name = "run";
    summary = "Run a job, and say where and why it crashed or hung, or where its time went";
    operands_help = "-- COMMAND [ARGUMENT...]";
    wraps_program = true;
    options = {
        {"-o,--output,--output-dir", &job_.folder, "DIR", "The run folder (default: sonde.data)"},
        {"--timeout", &job_.timeout_s, "SECONDS", "After this time, report and end the job"},
        {"--stall", &job_.stall_s, "SECONDS",
         "Report when the job has printed nothing for this time"},
        {"--watchdog", &watchdog_, "SECONDS",
         "Report when nothing at all has advanced for this time"},
        {"--kill", &job_.kill_at_stall, "", "With --stall or --watchdog: also end the job"},
        {"--progress", &job_.progress, "REGEX",
         "Each matching line is a step, and only those count as output"},
        {"--no-comm", &no_comm_, "", "Do not record communication, nor the calls of sonde_step()"},
        {"--no-launches", &no_launches_, "", "Do not record the launches of kernels"},
        {"--device-core", &job_.dumps_device_core, "",
         "Have CUDA dump the GPU's state at a fault, for the line inside the kernel"},
        {"--no-values", &no_values_, "", "Record no variables and no memory of the job"},
        {"--no-agent", &no_agent_, "", "Load nothing into the job, and watch it from outside only"},
        {"--store", &store_, "URL",
         "Link nodes that share no disk through redis://host:port (default: SONDE_STORE)"},
        {"--with-values", &job_.shares_values, "", "Let variables and memory go through the store"},
        {"--job", &job_.job_id, "ID",
         "The same on all nodes of one job (default: SONDE_JOB, or the launcher's id)"},
        {"--log", &job_.log, "", "Keep the job's output and plog files as evidence"},
        {"--device-interval", &device_interval_, "SECONDS",
         "Sample the accelerators' state this often (default: 1; 0 for never)"},
        {"--profile", &profile_, "", "Sample the job's stacks"},
        {"--rate", &rate_, "HZ",
         "With --profile: samples a second for each thread (default: 1000)"},
        {"--wall", &wall_, "", "With --profile: count waiting too, not only CPU time"},
        {"--clock", &clock_, "NAME",
         "With --profile: task-clock, monotonic or cpu-timer (default: the best)"},
        {"--profile-memory", &job_.profiles_memory, "",
         "Sample the job's allocations, to show who holds its memory"},
        {"--trace", &trace, "", "Record API calls, kernels, copies and ranges"},
        {"--counters", &job_.has_counters, "",
         "With --trace: replay CUDA kernels to read their counters"},
        {"--hip", &job_.traces_hip, "", "With --trace: record HIP too, through rocprofiler-sdk"},
        {"--ascend", &job_.traces_ascend, "", "With --trace: record Ascend too, through MSPTI"},
        {"--no-cpu-time", &no_cpu_time_, "", "With --trace: do not read the thread's CPU clock"},
        {"--max-size", &megabytes_, "MB",
         "With --trace: each process keeps its newest events within this (default: 256)"},
        {"--delay", &delay_, "SECONDS", "Start recording after this time"},
        {"--duration", &duration_, "SECONDS", "Stop recording after this time"},
        {"--ranks", &ranks_, "SET", "Record only these, as in 0,8-15"}};
    language_.add_to(*this);
    search_.add_to(*this);
  }

  int run() override {
    if (operands.empty()) throw UsageError("name the job's command, as in: sonde run -- ./job");
    if (job_.folder.empty()) throw UsageError("-o needs a folder");
    check_seconds("--timeout", job_.timeout_s);
    check_seconds("--stall", job_.stall_s);
    check_seconds("--watchdog", watchdog_);
    if (watchdog_ && job_.stall_s) throw UsageError("give either --stall or --watchdog");
    job_.is_watchdog = watchdog_.has_value();
    if (watchdog_) job_.stall_s = watchdog_;
    job_.has_agent = !no_agent_;
    job_.records_comm = !no_comm_ && !no_agent_;
    job_.records_launches = !no_launches_;
    job_.records_values = !no_values_;
    if (no_values_ && job_.shares_values)
      throw UsageError("give either --no-values or --with-values");
    job_.store = launch::chosen_store(store_);
    if (job_.job_id.empty()) job_.job_id = environment(launch::kJobVariable);
    if (no_agent_ && (profile_ || trace))
      throw UsageError(
          "--profile and --trace record inside the job; with --no-agent, use sonde profile --pid");
    if (no_agent_ && job_.profiles_memory)
      throw UsageError(
          "--profile-memory records inside the job, so it does not go with --no-agent");
    if (watchdog_ && !job_.records_comm)
      print_warning(
          "with --no-comm or --no-agent, the watchdog sees neither communication nor sonde_step() "
          "as progress");
    if (!job_.stall_s && job_.kill_at_stall) throw UsageError("--kill needs --stall or --watchdog");
    if (device_interval_ != 0) check_seconds("--device-interval", device_interval_);
    job_.device_interval_s = device_interval_.value_or(job_.device_interval_s);
    choose_recording();
    job_.command = operands;
    job_.language = language_.chosen();
    job_.paths = search_.paths();
    return launch::run_job(job_);
  }

 protected:
  bool trace = false;

 private:
  void choose_recording() {
    if (!profile_ && (rate_ || wall_ || !clock_.empty()))
      throw UsageError("--rate, --wall and --clock need --profile");
    if (!trace &&
        (no_cpu_time_ || megabytes_ || job_.has_counters || job_.traces_hip || job_.traces_ascend))
      throw UsageError("--counters, --hip, --ascend, --no-cpu-time and --max-size need --trace");
    if (!profile_ && !trace && (delay_ || duration_))
      throw UsageError("--delay and --duration need --profile or --trace");
    if (!profile_ && !trace && !job_.profiles_memory && !ranks_.empty())
      throw UsageError("--ranks needs --profile, --profile-memory or --trace");
    if (delay_ != 0) check_seconds("--delay", delay_);
    check_seconds("--duration", duration_);
    job_.ranks = parse_number_set(ranks_);
    if (job_.ranks.empty() != ranks_.empty())
      throw UsageError("--ranks takes a set such as 0,8-15");
    const int64_t start = wall_clock_ns() + static_cast<int64_t>(delay_.value_or(0) * 1e9);
    const int64_t end = duration_ ? start + static_cast<int64_t>(*duration_ * 1e9) : INT64_MAX;
    // Without a delay, another node's clock must not matter.
    if (profile_) choose_profile(delay_ ? start : 0, end);
    if (trace) choose_trace(delay_ ? start : 0, end);
  }

  void choose_profile(int64_t start, int64_t end) {
    const double rate = rate_.value_or(1000);
    const std::optional<record::Clock> clock =
        profile::parse_clock(clock_.empty() ? "best" : clock_);
    if (!(rate >= 1 && rate <= 20000)) throw UsageError("--rate takes 1 to 20000");
    if (!clock) throw UsageError("--clock takes task-clock, monotonic or cpu-timer");
    job_.profile = {static_cast<int64_t>(1e9 / rate), *clock, wall_, start, end};
  }

  void choose_trace(int64_t start, int64_t end) {
    const int64_t megabytes = megabytes_.value_or(256);
    if (megabytes < 1 || megabytes > 1 << 20) throw UsageError("--max-size takes 1 to 1048576");
    job_.trace = {megabytes << 20, !no_cpu_time_, start, end};
  }

  std::optional<double> watchdog_;
  bool no_comm_ = false;
  bool no_launches_ = false;
  bool no_values_ = false;
  bool no_agent_ = false;
  std::string store_;
  std::optional<double> device_interval_;
  bool no_cpu_time_ = false;
  std::optional<int64_t> megabytes_;
  bool profile_ = false;
  bool wall_ = false;
  std::optional<double> rate_;
  std::string clock_;
  std::optional<double> delay_;
  std::optional<double> duration_;
  std::string ranks_;
  launch::JobOptions job_;
  LanguageOption language_;
  SearchOptions search_;
};

class TraceRecord : public Run {
 public:
  TraceRecord() {
    name = "trace record";
    summary = "Run a job, and record its API calls, kernels, copies and ranges";
    trace = true;
    options.push_back({"--multi-thread", &all_threads_, "",
                       "Changes nothing: all threads are recorded, and the summary adds them up"});
  }

 private:
  bool all_threads_ = false;
};

}  // namespace

Command& trace_record_command() { return the<TraceRecord>(); }
Command& run_command() { return the<Run>(); }

}  // namespace sonde::cli
