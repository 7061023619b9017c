#include "launch/silence.h"

#include <cmath>

#include "base/system.h"
#include "base/text.h"
#include "launch/communication.h"

namespace sonde::launch {

Silence::Silence(const JobOptions& options, std::string folder, Peers& peers)
    : folder_(std::move(folder)), peers_(peers), limit_(*options.stall_s), due_(limit_) {
  if (options.is_watchdog) watchdog_.emplace(folder_, limit_.count());
  peers_.change([&](MemberState& own) {
    own.silence_s = static_cast<float>(limit_.count());
    // The watchdog looks for a deadlock after a short standstill.
    own.progress_period_s = watchdog_ ? std::min(own.silence_s / 8, 1.5F) : own.silence_s / 8;
  });
}

void Silence::follow(const Child& child, uint64_t printed) {
  const Clock::time_point now = Clock::now();
  bool has_advanced = std::exchange(beats_, peers_.view().beats) != beats_;
  if (now - followed_ >= std::min(limit_ / (watchdog_ ? 4 : 8), Seconds(1))) {
    followed_ = now;
    const bool has_printed = std::exchange(printed_, printed) != printed;
    if ((watchdog_ && watchdog_->has_advanced(child.processes(), printed != 0)) || has_printed) {
      peers_.change([](MemberState& own) { ++own.progress; });
      has_advanced = true;
    }
  }
  if (!has_advanced) return;
  quiet_since_ = now;
  probes_ = looks_ = 0;
  due_ = limit_;
}

bool Silence::is_too_long(const Child& child, const std::function<void()>& take_snapshots) {
  const Seconds quiet = Clock::now() - quiet_since_;
  if (!due_ || (quiet < *due_ && !(watchdog_ && looks_ == 0 && is_hopeless(child, take_snapshots))))
    return false;
  length_ = quiet < *due_ || looks_ > 0 ? std::chrono::floor<std::chrono::seconds>(quiet) : limit_;
  due_.reset();
  ++looks_;
  return true;
}

void Silence::look_again() { due_ = Clock::now() - quiet_since_ + limit_; }

int64_t Silence::began_ns() const {
  return wall_clock_ns() - std::chrono::nanoseconds(Clock::now() - quiet_since_).count();
}

std::string Silence::event() const { return fmt::format("stall-{}", peers_.view().board.progress); }

// Looks at the records after 3 s of standstill, and then ever more seldom. A process that has
// jumped out of its fault's handler is told from one that hangs in it by a snapshot.
bool Silence::is_hopeless(const Child& child, const std::function<void()>& take_snapshots) {
  if (Clock::now() - quiet_since_ < Seconds(probes_ == 0 ? 1 : 1.5 * std::pow(2, probes_)))
    return false;
  if (probes_++ == 0) {
    if (own_rank().number >= 0) publish_records(child.processes());
    return false;
  }
  if (own_rank().number <= 0 && watchdog_->has_communicated() && is_deadlocked(folder_))
    return true;
  if (!is_in_fault_handler(child.processes()) || !has_recorded_crash(folder_)) return false;
  take_snapshots();
  return has_recorded_crash(folder_);
}

Blindness find_blindness(const Survey& roll_call, const std::string& outage, bool has_store) {
  job::RankSet unseen;
  bool has_unseen = false;
  for (const NodeState& node : roll_call.heard) {
    if (node.phase >= NodeState::finished) continue;
    unseen.add(node.ranks.without(node.seen));
    has_unseen |= node.unseen > 0;
  }
  const auto ranks = [](const job::RankSet& set) {
    return (set.size() == 1 ? "rank " : "ranks ") + set.text();
  };
  const job::RankSet absent = roll_call.absent_ranks();
  if (!outage.empty() &&
      (!absent.empty() || !roll_call.silent.empty() || roll_call.heard.size() < 2))
    return {outage};
  if (!absent.empty() && has_store)
    return {fmt::format("the store has not heard of {} in this attempt", ranks(absent))};
  if (!absent.empty())
    return {
        fmt::format("it cannot see {}; give all ranks one shared folder with -o, or one --store",
                    ranks(absent))};
  if (!roll_call.silent.empty()) {
    const size_t more = roll_call.silent.size() - 1;
    return {fmt::format("{}{} did not answer", roll_call.silent[0].host,
                        more > 0 ? " and " + counted(more, "other node") : ""),
            true};
  }
  if (unseen.empty() && !has_unseen) return {};
  return {fmt::format("the output of {} is not watched, or its sonde run did not answer",
                      unseen.empty() ? "a part of it" : ranks(unseen)),
          true};
}

}  // namespace sonde::launch
