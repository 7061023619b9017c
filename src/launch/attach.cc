#include "launch/attach.h"

#include <chrono>
#include <random>
#include <thread>

#include "base/system.h"
#include "stacks/analyze/enrolment.h"
#include "stacks/read/live/observe.h"
#include "stacks/resolve/python_frames.h"
#include "stacks/resolve/resolver.h"

namespace sonde::launch {
namespace {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::duration<double>;

std::vector<profile::NamedStack::Frame> frames_of(const stacks::Process& process,
                                                  const stacks::Thread& thread) {
  std::vector<profile::NamedStack::Frame> frames;
  for (auto frame = thread.frames.rbegin(); frame != thread.frames.rend(); ++frame) {
    const std::string module = frame->module >= 0 ? process.modules[frame->module].path : "";
    for (auto level = frame->levels->rbegin(); level != frame->levels->rend(); ++level) {
      const std::string name =
          level->function.empty()
              ? fmt::format("[{}]", module.empty() ? "unknown" : base_name(module))
              : level->function;
      frames.push_back({level->language == "python"
                            ? profile::python_function(name, level->file)
                            : profile::Function{name, name, module, level->file},
                        level->file, level->line});
    }
  }
  return frames;
}

class Attacher {
 public:
  Attacher(const Attachment& how, Warnings& warnings)
      : how_(how), warnings_(warnings), resolver_(how.paths, warnings), builder_(how.filter) {
    profile::Profile& own = builder_.profile();
    own.wall = how.wall;
    own.clocks = {record::Clock::snapshots};
    own.period_ns = static_cast<int64_t>(1e9 / how.rate);
  }

  // One round stands for `seconds`. Processes that have ended, or give no stacks, are dropped.
  void take_round(std::vector<int>& pids, double seconds) {
    std::vector<stacks::Process> processes;
    for (const stacks::Observed& observed :
         stacks::observe(pids, {.count = 1, .wakes_sleepers = false, .takes_values = false})) {
      if (!observed.file.empty()) processes.push_back(to_process(observed, warnings_));
    }
    std::erase_if(processes, [&](const stacks::Process& process) {
      if (!process.why_no_stacks.empty() && !process.has_ended())
        warnings_.add(fmt::format("process {}: {}", *process.pid, process.why_no_stacks));
      return !process.why_no_stacks.empty();
    });
    resolver_.resolve(processes);
    const bool has_ranks = !stacks::enrol(processes).ranks.empty();
    pids.clear();
    for (stacks::Process& process : processes) {
      if (has_ranks && !process.rank) continue;  // A launcher.
      pids.push_back(static_cast<int>(*process.pid));
      add(process, seconds);
    }
  }

  profile::Profile finish(int64_t begin_ns, int64_t end_ns) {
    builder_.profile().begin_ns = begin_ns;
    builder_.profile().end_ns = end_ns;
    return builder_.finish(how_.paths, true, warnings_);
  }

  bool has_stacks() const { return has_stacks_; }

 private:
  void add(stacks::Process& process, double seconds) {
    stacks::weave_python_frames(process, false);
    profile::Profile& own = builder_.profile();
    if (own.program.empty()) own.program = process.program;
    for (const stacks::Thread& thread : process.threads) {
      const bool is_main = thread.tid == process.pid;
      const bool is_running = thread.state == 'R';
      if (thread.frames.empty() || (!is_running && !is_main && !how_.wall)) continue;
      const auto tags = static_cast<uint8_t>(
          record::kLabelled | (is_main ? record::kMainThread : uint64_t{0}) |
          (is_running ? uint64_t{0} : record::kBlocked) | thread.detail.python_tags);
      builder_.add(
          {process.rank,
           thread.name,
           frames_of(process, thread),
           {0, 1, seconds, tags, process.inherits_rank, thread.end == record::End::complete}});
      own.totals.taken += is_running ? 1 : 0;
      own.totals.running_seconds += is_running ? seconds : 0;
      has_stacks_ = true;
    }
  }

  const Attachment& how_;
  Warnings& warnings_;
  stacks::Resolver resolver_;
  profile::Builder builder_;
  bool has_stacks_ = false;
};

}  // namespace

// The first round loads debug information, so the time is counted from after it. The rounds come at
// random, so that they cannot keep in step with the job, and leave most of a core to it.
profile::Profile profile_processes(const std::vector<int>& pids, const Attachment& how,
                                   Warnings& warnings) {
  Attacher attacher(how, warnings);
  std::vector<int> left = pids;
  attacher.take_round(left, 1 / how.rate);
  std::minstd_rand random(wall_clock_ns());
  const int64_t begin_ns = wall_clock_ns();
  const Clock::time_point start = Clock::now();
  Duration period(1 / how.rate);
  for (Clock::time_point last = start;
       !left.empty() && Clock::now() - start < Duration(how.duration_s);) {
    std::this_thread::sleep_until(last + period * std::uniform_real_distribution(0.5, 1.5)(random));
    const Clock::time_point now = Clock::now();
    attacher.take_round(left, Duration(now - std::exchange(last, now)).count());
    period = std::max(Duration(1 / how.rate),
                      0.8 * period + 0.2 * 3 * std::min<Duration>(Clock::now() - now, 2 * period));
  }
  if (!attacher.has_stacks())
    fail("{}", warnings.list().empty() ? fmt::format("process {}: no such process", pids[0])
                                       : warnings.list()[0]);
  return attacher.finish(begin_ns, wall_clock_ns());
}

}  // namespace sonde::launch
