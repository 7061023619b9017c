#include "agent/sampling/thread_clock.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include <utility>

#include "agent/resume.h"

namespace sonde::agent {
namespace {

constexpr uint64_t kTimerMagic = 0x736f6e6465746d00;

// The kernel's numbering of a thread's CPU clocks.
enum CpuClock : uint8_t { kUserAndKernel = 0, kUser = 1, kExact = 2 };
clockid_t clock_of(int tid, CpuClock which) {
  return static_cast<clockid_t>(~static_cast<unsigned>(tid) << 3 | 4 | which);
}

int create_timer(clockid_t clock, int tid, int signal, Cause cause) {
  sigevent event = {};
  event.sigev_notify = tid != 0 ? SIGEV_THREAD_ID : SIGEV_SIGNAL;
  event.sigev_signo = signal;
  event.sigev_value.sival_ptr = reinterpret_cast<void*>(kTimerMagic | static_cast<uint8_t>(cause));
  event._sigev_un._tid = tid;
  int timer = -1;
  return sys(SYS_timer_create, clock, &event, &timer) == 0 ? timer : -1;
}

bool set_timer(int timer, int64_t first_ns, int64_t period_ns) {
  const itimerspec times = {{period_ns / kSecond, period_ns % kSecond},
                            {first_ns / kSecond, first_ns % kSecond}};
  return sys(SYS_timer_settime, timer, 0, &times, nullptr) == 0;
}

// With the kernel left out, the signal can never find the thread inside a system call.
long open_task_clock(int tid, int64_t period_ns) {
  perf_event_attr attributes = {};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.size = PERF_ATTR_SIZE_VER0;
  attributes.config = PERF_COUNT_SW_TASK_CLOCK;
  attributes.sample_period = period_ns;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  return sys(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

}  // namespace

int64_t tick_ns() {
  timespec resolution = {};
  sys(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &resolution);
  return std::clamp<int64_t>(resolution.tv_nsec, kMillisecond, 10 * kMillisecond);
}

record::Clock best_clock(const record::ProfileSettings& settings) {
  using record::Clock;
  const bool may_interrupt = can_resume_without_hint();
  if (may_interrupt &&
      (settings.clock == Clock::monotonic || (settings.clock == Clock::best && settings.wall))) {
    return Clock::monotonic;
  }
  if (settings.clock == Clock::cpu_timer ||
      (settings.clock == Clock::best && settings.period_ns >= tick_ns())) {
    return Clock::cpu_timer;
  }
  const long fd = open_task_clock(0, kSecond);
  if (fd < 0)
    return may_interrupt && settings.clock == Clock::best ? Clock::monotonic : Clock::cpu_timer;
  sys(SYS_close, fd);
  return Clock::task_clock;
}

Cause cause_of(const siginfo_t& info) {
  if (info.si_code == POLL_IN) return Cause::fast;
  const auto value = reinterpret_cast<uint64_t>(info.si_value.sival_ptr);
  return info.si_code == SI_TIMER && align_down(value, 256) == kTimerMagic
             ? static_cast<Cause>(value % 256)
             : Cause::foreign;
}

bool ThreadClock::open(int tid, int signal, int64_t tick_period_ns) {
  tid_ = tid;
  signal_ = signal;
  fast_timer_ = -1;
  task_clock_ = 0;
  tick_timer_ = create_timer(clock_of(tid, kExact), tid, signal, Cause::tick);
  return tick_timer_ >= 0 && set_timer(tick_timer_, tick_period_ns, tick_period_ns);
}

void ThreadClock::close() {
  for (int* timer : {&tick_timer_, &fast_timer_}) {
    if (*timer >= 0) sys(SYS_timer_delete, std::exchange(*timer, -1));
  }
  if (task_clock_ != 0) sys(SYS_munmap, std::exchange(task_clock_, 0), getauxval(AT_PAGESZ));
}

bool ThreadClock::start_task_clock(int64_t period_ns) {
  if (task_clock_ != 0) sys(SYS_munmap, std::exchange(task_clock_, 0), getauxval(AT_PAGESZ));
  const long fd = open_task_clock(tid_, period_ns);
  if (fd < 0) return false;
  const f_owner_ex owner = {F_OWNER_TID, tid_};
  const long page = sys(SYS_mmap, nullptr, getauxval(AT_PAGESZ), PROT_READ, MAP_SHARED, fd, 0);
  if (page > 0) task_clock_ = page;
  const bool is_on = page > 0 && sys(SYS_fcntl, fd, F_SETOWN_EX, &owner) == 0 &&
                     sys(SYS_fcntl, fd, F_SETSIG, signal_) == 0 &&
                     sys(SYS_fcntl, fd, F_SETFL, O_ASYNC) == 0;
  sys(SYS_close, fd);
  return is_on;
}

bool ThreadClock::set_monotonic(int64_t first_ns, int64_t period_ns) {
  if (fast_timer_ < 0) fast_timer_ = create_timer(CLOCK_MONOTONIC, tid_, signal_, Cause::fast);
  return set_timer(fast_timer_, first_ns, period_ns);
}

int64_t ThreadClock::cpu_ns() const {
  timespec time = {-1};
  sys(SYS_clock_gettime, clock_of(tid_, kExact), &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

int64_t ThreadClock::kernel_ns() const {
  return now_ns(clock_of(tid_, kUserAndKernel)) - now_ns(clock_of(tid_, kUser));
}

int start_discovery_timer(int signal) {
  const int timer = create_timer(CLOCK_PROCESS_CPUTIME_ID, 0, signal, Cause::discovery);
  set_timer(timer, 20 * kMillisecond, 20 * kMillisecond);
  return timer;
}

}  // namespace sonde::agent
