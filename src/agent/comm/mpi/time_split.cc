#include "agent/comm/mpi/time_split.h"

#include <sys/resource.h>

#include <utility>

#include "agent/files.h"

namespace sonde::agent::comm {
namespace {

constexpr int64_t kSettlingPeriodNs = 1'000'000;
constexpr int64_t kShortestAbsenceNs = 100'000;
constexpr double kUnreadAbsenceNs = 4e6;

// Its second number is the time spent waiting for a core.
int64_t read_queued_ns() {
  std::array<char, 96> buffer;
  const std::string_view text = File("/proc/thread-self/schedstat").read(buffer);
  int64_t queued = 0;
  if (const size_t blank = text.find(' '); blank != std::string_view::npos)
    std::from_chars(&text[blank] + 1, text.end(), queued);
  return queued;
}

}  // namespace

void TimeSplit::open() {
  keeper_.open(arena, format::Pace::mpi);
  boundary_ = settled_ = ticks();
  period_ = 10'000;
  monotonic_ns_ = now_ns(CLOCK_MONOTONIC);
  cpu_ns_ = now_ns(CLOCK_THREAD_CPUTIME_ID);
  queued_ns_ = read_queued_ns();
  total_.wall_ns = now_ns(CLOCK_REALTIME);
  keeper_.add(total_);
}

void TimeSplit::close(uint64_t now) {
  settle(now, 0, false);
  period_ = ~uint64_t{0};
}

// Of the time that it has just been off the core. The kernel's count is dear to read, and counts as
// I/O, so it is read only if the thread has slept, and then not often.
double TimeSplit::queued_share(double absent_ns) {
  rusage usage = {};
  getrusage(RUSAGE_THREAD, &usage);
  if (std::exchange(sleeps_, usage.ru_nvcsw) == usage.ru_nvcsw) {
    queued_ns_ += static_cast<int64_t>(absent_ns);
    return 1;
  }
  unread_ns_ += absent_ns;
  if (unread_ns_ < kUnreadAbsenceNs) return queued_share_;
  const int64_t queued_ns = read_queued_ns();
  const auto queued = static_cast<double>(queued_ns - std::exchange(queued_ns_, queued_ns));
  return queued_share_ = std::clamp(queued / std::exchange(unread_ns_, 0), 0.0, 1.0);
}

// Since the last time there have been some short stretches, and then one of any length. Time off
// the core belongs to that one, as far as it fits.
void TimeSplit::settle(uint64_t now, uint64_t last, bool was_inside) {
  const int64_t monotonic_ns = now_ns(CLOCK_MONOTONIC);
  const int64_t cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
  const auto elapsed =
      static_cast<double>(monotonic_ns - std::exchange(monotonic_ns_, monotonic_ns));
  const double absent =
      std::max(elapsed - static_cast<double>(cpu_ns - std::exchange(cpu_ns_, cpu_ns)), 0.0);
  const double tick_ns =
      elapsed / static_cast<double>(std::max<uint64_t>(now - std::exchange(settled_, now), 1));
  const double last_ns = std::min(tick_ns * static_cast<double>(last), elapsed);
  const double earlier_inside =
      std::min(tick_ns * static_cast<double>(std::exchange(inside_, 0)), elapsed - last_ns);
  const double inside = earlier_inside + (was_inside ? last_ns : 0);
  const double earlier_absent = std::max(absent - last_ns, 0.0);
  const double absent_outside =
      (was_inside ? 0 : absent - earlier_absent) +
      earlier_absent * (1 - earlier_inside / std::max(elapsed - last_ns, 1.0));
  if (absent >= kShortestAbsenceNs)
    total_.queued_ns += static_cast<int64_t>(absent_outside * queued_share(absent));
  total_.wall_ns += static_cast<int64_t>(elapsed);
  total_.inside_ns += static_cast<int64_t>(inside);
  total_.cpu_ns += static_cast<int64_t>(std::max(elapsed - inside - absent_outside, 0.0));
  keeper_.add(total_);
  total_.phase = 0;
  if (tick_ns > 0) period_ = static_cast<uint64_t>(kSettlingPeriodNs / tick_ns);
}

}  // namespace sonde::agent::comm
