#include "agent/sampling/sampled_thread.h"

#include <linux/prctl.h>

#include <utility>

#include "agent/files.h"
#include "agent/resume.h"
#include "agent/sampling/risky_reads.h"
#include "unwind/recorder.h"

namespace sonde::agent {
namespace {

using record::Clock;

// While a thread waits, it only keeps the checkpoints going. A round period would meet the
// program's own timers, which start with the wait.
constexpr int64_t kWaitingPeriod = 241 * kMillisecond;

// Ticks can miss short system calls for seconds. Only this much of their time waits for a tick in
// the kernel, which may come in another phase of the program; the rest counts where the thread is.
constexpr int kCarriedTicks = 3;

int64_t tick_period(const record::ProfileSettings& settings) {
  if (settings.clock == Clock::cpu_timer) return settings.period_ns;
  return settings.clock == Clock::task_clock ? tick_ns() : 20 * kMillisecond;
}

// A timed wait that was interrupted goes on with the same arguments in its registers.
uint64_t futex_of(const BlockedCall& call) {
  return call.number == SYS_futex || call.number == SYS_restart_syscall ? call.arguments[0] : 0;
}

}  // namespace

void SampledThread::open(int tid, Sampling& sampling) {
  sampling_ = &sampling;
  state_ = State::before_window;
  has_fast_clock_ = false;
  waiting_at_ = blocked_at_ = nullptr;
  is_being_read_ = false;
  cpu_seen_ns_ = blocked_ns_ = 0;
  labels_ = deferred_ = last_wait_sp_ = 0;
  budget_ = {};
  stretch_ = 1;
  streak_ = 0;
  taker_.reset();
  const record::ProfileSettings& settings = sampling.settings;
  clock_.open(tid, sampling.signal, tick_period(settings));
  const int64_t delay = settings.start_ns - now_ns(CLOCK_REALTIME);
  if (delay > 0 && settings.clock == Clock::monotonic)
    clock_.set_monotonic(delay, settings.period_ns);
  follow_window();
  tid_ = tid;
  read_name();
}

void SampledThread::close() {
  // Its stack is about to go.
  while (is_being_read_.exchange(true)) sys(SYS_sched_yield);
  credit_wait();
  sampling_->lost += deferred_;
  if (state_ == State::sampling && sampling_->tag != 0 && !sampling_->settings.wall)
    sampling_->lost += cpu_periods_due();
  state_ = State::after_window;
  clock_.close();
}

void SampledThread::start_fast_clock() {
  const record::ProfileSettings& settings = sampling_->settings;
  cpu_counted_ns_ = clock_.cpu_ns();
  wall_counted_ns_ = now_ns(CLOCK_MONOTONIC);
  kernel_ns_ = clock_.kernel_ns();
  state_ = State::sampling;
  if (settings.clock == Clock::task_clock)
    has_fast_clock_ = clock_.start_task_clock(settings.period_ns);
  if (settings.clock == Clock::monotonic) resume_monotonic();
}

// The first period is of any length, or short bursts of work would never be seen.
void SampledThread::resume_monotonic() {
  const int64_t period = stretch_ * sampling_->settings.period_ns;
  const uint64_t random = extend_hash(wall_counted_ns_, now_ns(CLOCK_MONOTONIC));
  has_fast_clock_ =
      clock_.set_monotonic(static_cast<int64_t>(random % period) + period / 8, period);
  state_ = State::sampling;
}

// A signal costs something too, so one that takes no stack is better not sent.
void SampledThread::adapt_rate(bool was_taken) {
  constexpr int64_t kLongestPeriod = 16 * kMillisecond;
  const int64_t period = sampling_->settings.period_ns;
  streak_ = !was_taken           ? std::min<int64_t>(streak_, 0) - 1
            : budget_.is_ample() ? std::max<int64_t>(streak_, 0) + 1
                                 : streak_;
  const bool slows = streak_ <= -32 && 2 * stretch_ * period <= kLongestPeriod;
  if (!has_fast_clock_ || (!slows && (streak_ < 128 || stretch_ == 1))) return;
  stretch_ = slows ? 2 * stretch_ : stretch_ / 2;
  streak_ = 0;
  has_fast_clock_ = sampling_->settings.clock == Clock::task_clock
                        ? clock_.start_task_clock(stretch_ * period)
                        : clock_.set_monotonic(stretch_ * period, stretch_ * period);
}

// Starts and stops the clock for --delay and --duration. Returns whether it runs.
bool SampledThread::follow_window() {
  const int64_t now = now_ns(CLOCK_REALTIME);
  if (state_ == State::before_window && now >= sampling_->settings.start_ns) start_fast_clock();
  if (state_ != State::after_window && now >= sampling_->settings.end_ns) {
    credit_wait();
    waiting_at_ = nullptr;
    clock_.close();
    state_ = State::after_window;
  }
  return state_ == State::sampling || state_ == State::parked;
}

// Counts the CPU time that is unaccounted for, but for `kept_ns`.
int64_t SampledThread::cpu_periods_due(int64_t kept_ns) {
  const int64_t period = sampling_->settings.period_ns;
  const int64_t periods =
      std::max<int64_t>(clock_.cpu_ns() - cpu_counted_ns_ - kept_ns + period / 2, 0) / period;
  cpu_counted_ns_ += periods * period;
  return periods;
}

int64_t SampledThread::wall_periods_due() {
  const int64_t period = sampling_->settings.period_ns;
  const int64_t overdue = std::max<int64_t>(now_ns(CLOCK_REALTIME) - sampling_->settings.end_ns, 0);
  int64_t counted = wall_counted_ns_;
  const int64_t periods =
      std::max<int64_t>(now_ns(CLOCK_MONOTONIC) - overdue - counted + period / 2, 0) / period;
  return wall_counted_ns_.compare_exchange_strong(counted, counted + periods * period) ? periods
                                                                                       : 0;
}

uint64_t SampledThread::tag() const { return sampling_->tag | labels_; }

// Each name is stored once, and remembered in a node that is in no stack.
void SampledThread::read_name() {
  if (!sampling_->has_labels) return;
  std::array<uint64_t, 2> name = {};
  sys(SYS_prctl, PR_GET_NAME, name.data());
  const uint64_t key = extend_hash(extend_hash(1, name[0]), name[1]);
  const TreeNode* node = find_node(key);
  if (const std::optional<uint64_t> place =
          node == nullptr ? add_name({bytes_of(name)}) : std::nullopt)
    node = add_node(key, nullptr, *place, record::kPythonSite);
  if (node != nullptr)
    labels_ = record::kLabelled | (tid_ == own_pid() ? record::kMainThread : uint64_t{0}) |
              node->raw.address << 8;
}

TreeNode* SampledThread::take_stack(const ucontext_t& context, uint64_t tag, uint64_t futex) {
  TreeNode* node = nullptr;
  auto work = [&] { node = taker_.take(registers_of(context), tid_, tag, futex); };
  call_on_stack(work, stack_.end());
  budget_.charge();
  return node;
}

void SampledThread::sample(const ucontext_t& context, int64_t periods) {
  if (periods == 0 || sampling_->tag == 0) return;
  sampling_->running.fetch_add(periods, std::memory_order_relaxed);
  deferred_ += periods;
  const bool is_allowed = budget_.allows();
  adapt_rate(is_allowed);
  if (!is_allowed) return;
  TreeNode* node = take_stack(context, tag());
  (node != nullptr ? node->samples : sampling_->lost)
      .fetch_add(std::exchange(deferred_, 0), std::memory_order_relaxed);
  sampling_->taken.fetch_add(1, std::memory_order_relaxed);
}

// Without budget, a wait at the same depth as the last is taken to be the same.
void SampledThread::begin_wait(const ucontext_t& context, const BlockedCall& call) {
  const uint64_t sp = registers_of(context).values[kMachine.sp];
  if (!sampling_->settings.wall)
    wall_counted_ns_ = now_ns(CLOCK_MONOTONIC) - sampling_->settings.period_ns / 2;
  if (budget_.allows() || sp != last_wait_sp_)
    last_wait_ = take_stack(
        context, tag() | (sampling_->has_labels ? record::kBlocked : uint64_t{0}), futex_of(call));
  last_wait_sp_ = sp;
  waiting_at_ = last_wait_;
}

void SampledThread::credit_wait() {
  if (TreeNode* node = waiting_at_) node->samples += wall_periods_due();
}

// The task clock is blind in the kernel. A tick that came there is signalled on the way out, at
// the call or the fault, and takes the time that is unaccounted for.
void SampledThread::on_task_clock(Cause cause, const ucontext_t& context) {
  if (cause == Cause::fast) {
    cpu_counted_ns_ += stretch_ * sampling_->settings.period_ns;
    return sample(context, stretch_);
  }
  const int64_t kernel_ns = clock_.kernel_ns();
  const bool was_in_kernel = std::exchange(kernel_ns_, kernel_ns) < kernel_ns;
  const int64_t kept_ns = kCarriedTicks * tick_ns() + stretch_ * sampling_->settings.period_ns;
  sample(context, cpu_periods_due(was_in_kernel ? 0 : kept_ns));
}

// A thread that is found blocked is not woken again at every period: the handler stops the timer
// and makes the rest of the call itself.
void SampledThread::on_monotonic(Cause cause, ucontext_t& context) {
  const bool wall = sampling_->settings.wall;
  // The program's own signal has ended the wait, or has jumped out of it.
  if (state_ == State::parked) {
    waiting_at_ = nullptr;
    resume_monotonic();
  }
  const std::optional<Remainder> remainder = find_remainder(context);
  if (!remainder) {
    if (cause == Cause::fast) sample(context, wall ? wall_periods_due() : cpu_periods_due());
    return;
  }
  state_ = State::parked;
  const bool counts_wait =
      wall || (sampling_->has_main_waits && (labels_ & record::kMainThread) != 0);
  clock_.set_monotonic(counts_wait && remainder->bears_signals ? kWaitingPeriod : 0,
                       kWaitingPeriod);
  if (counts_wait && sampling_->tag != 0) begin_wait(context, remainder->call);
  const long result = finish_here(context, *remainder);
  credit_wait();
  waiting_at_ = nullptr;
  // A sample right now would take the program's own EINTR for one to be undone.
  if (result == -EINTR) {
    clock_.set_monotonic(20 * kMillisecond, sampling_->settings.period_ns);
  } else if (state_ == State::parked) {
    resume_monotonic();
  }
}

void SampledThread::on_signal(Cause cause, ucontext_t& context) {
  const Clock clock = sampling_->settings.clock;
  if (clock == Clock::task_clock && cause == Cause::fast && state_ == State::sampling) {
    return on_task_clock(cause, context);
  }
  const bool is_waiting = is_in_wait(context);
  const bool is_slow = cause == Cause::tick || is_waiting || state_ != State::sampling;
  const bool is_on = !is_slow || follow_window();
  if (is_waiting) {
    credit_wait();
    if (!wait_bears_signals(context)) clock_.set_monotonic(0, 0);
  }
  if (is_slow) read_name();
  if (is_slow && sampling_->heartbeat != nullptr) sampling_->heartbeat(now_ns(CLOCK_REALTIME));
  if (!is_on || is_waiting) return resume_call(context, {});
  if (!has_fast_clock_) return sample(context, cpu_periods_due());
  if (clock == Clock::task_clock) return on_task_clock(cause, context);
  on_monotonic(cause, context);
}

void SampledThread::sample_if_blocked(int64_t elapsed_ns, StackTaker& taker) {
  if (is_being_read_.exchange(true)) return;
  const int64_t cpu_ns = clock_.cpu_ns();
  // A thread that has not run is where it was.
  if (std::exchange(cpu_seen_ns_, cpu_ns) != cpu_ns || blocked_at_ == nullptr) {
    std::array<char, 256> text;
    const BlockedCall call = parse_blocked_call(read_task_file(tid_, "syscall", text));
    taker.reset();
    blocked_at_ = nullptr;
    if (call.pc != 0) {
      read_at_risk([&] {
        blocked_at_ = taker.take(unwind::registers_of(kMachine, call), tid_,
                                 tag() | record::kBlocked, futex_of(call));
      });
    }
    if (clock_.cpu_ns() != cpu_ns) blocked_at_ = nullptr;
  }
  if (blocked_at_ != nullptr) {
    blocked_ns_ += elapsed_ns;
    blocked_at_->samples += blocked_ns_ / sampling_->settings.period_ns;
    blocked_ns_ %= sampling_->settings.period_ns;
  }
  is_being_read_ = false;
}

}  // namespace sonde::agent
