// Step 2. Drops what cannot have caused the ending.
#include <unordered_map>

#include "verdict/steps/steps.h"

namespace sonde::verdict {
namespace {

constexpr int64_t kMoment = kSecond / 2;

bool is_event(const Finding& finding) {
  return finding.kind_class() == KindClass::end || is(finding, Kind::finished) ||
         finding.basis == job::Basis::printed;
}

bool is_elsewhere(const Roster& roster, const Finding& finding) {
  const job::Subject& subject = finding.subject;
  return finding.when.attempt.value_or(INT64_MAX) < roster.last_attempt() ||
         (subject.device && roster.unused_devices.contains({subject.host, *subject.device}));
}

// When each host, each rank and the job as a whole were first told to stop.
class StopTimes {
 public:
  StopTimes(const Ending& ending, const Findings& findings) {
    for (const Finding* order : ending.orders) {
      sources_.insert(order->source.file);
      is_interrupted_ |= is(*order, Kind::interruption);
      if (!order->when.end_ns) continue;
      // The terminal signals all processes at once, and sonde may be the last to notice.
      const int64_t time = *order->when.end_ns - (is(*order, Kind::interruption) ? kMoment : 0);
      lower(by_host_.try_emplace(order->subject.host, time).first->second, time);
      lower(first_, time);
      // sonde's own order follows a long silence, so a failure near it is its effect. SIGTERM
      // may be a launcher's answer to a failure on another host.
      lower(anywhere_, is(*order, Kind::timeout_order) ? time - kClockSkew : time + kClockSkew);
    }
    for (const Finding* finding : findings) {
      if (is(*finding, Kind::got_sigterm) && is_of_rank(*finding) && finding->when.end_ns)
        by_rank_.try_emplace(finding->subject.ranks.first(), *finding->when.end_ns);
    }
  }

  bool precede(const Finding& event) const {
    if (!event.when.end_ns)
      return sources_.contains(event.source.file) || (is_interrupted_ && is(event, Kind::vanished));
    const int64_t time = *event.when.end_ns;
    if (event.basis == job::Basis::printed) return time >= first_;
    if (const auto host = by_host_.find(event.subject.host);
        time >= (host != by_host_.end() ? host->second : anywhere_))
      return true;
    constexpr int64_t kLongestShutdown = 60 * kSecond;
    const auto own =
        event.subject.ranks.empty() ? by_rank_.end() : by_rank_.find(event.subject.ranks.first());
    return own != by_rank_.end() && time > own->second && time - own->second < kLongestShutdown;
  }

 private:
  static void lower(int64_t& least, int64_t time) { least = std::min(least, time); }

  std::set<std::string_view> sources_;
  std::map<std::string_view, int64_t> by_host_;
  std::unordered_map<int64_t, int64_t> by_rank_;
  int64_t first_ = INT64_MAX;
  int64_t anywhere_ = INT64_MAX;
  bool is_interrupted_ = false;
};

// A script's status may hide that of a launcher, or of its last command.
bool is_hidden_failure(const Ending& ending, const Finding& finding) {
  if (finding.kind_class() != KindClass::end || !ending.orders.empty()) return false;
  if (is_of_rank(finding)) return !is(finding, Kind::vanished, Kind::got_sigterm);
  const std::optional<int64_t> ended = ending.record->when.end_ns;
  const int64_t* is_script = ending.record->argument<int64_t>("is_script");
  return is_crash(finding) &&
         (!ended || !finding.when.end_ns ||
          (is_script != nullptr && *is_script != 0 && *ended - *finding.when.end_ns < kMoment));
}

// What the job did after an error, which shows whether it survived it.
class Aftermath {
 public:
  Aftermath(const Ending& ending, const Findings& findings)
      : knows_helpers_(ending.how != Ending::unrecorded) {
    for (const Finding* finding : findings) note(*finding);
    for (const Finding* order : ending.orders) {
      trouble_ = std::min(trouble_, order->when.end_ns.value_or(INT64_MAX));
      if (order->when.begin_ns) last_output_ = std::max(last_output_, *order->when.begin_ns);
      if (!order->when.begin_ns)
        first_end_ = std::min(first_end_, order->when.end_ns.value_or(INT64_MAX));
    }
    waiting_ = ranks_of(select(findings, [](const Finding& f) {
      return is(f, Kind::waits_in_collective, Kind::waits_for_message);
    }));
  }

  bool outlives(const Finding& finding) const {
    if (finding.basis == job::Basis::printed) return outlives_error(finding);
    if (!knows_helpers_ || !is_crash(finding) || is_of_rank(finding) || !finding.when.end_ns)
      return false;
    constexpr int64_t kSlowestReaction = 10 * kSecond;
    const int64_t time = *finding.when.end_ns;
    // The start of a silence is known only to a few seconds, and a handler may print.
    const bool is_in_handler = finding.argument<int64_t>("is_in_handler") != nullptr;
    return last_output_ - time > (is_in_handler ? kSlowestReaction : 2 * kMoment) ||
           last_own_failure_ - time > kMoment ||
           (first_end_ != INT64_MAX && first_end_ - time > kSlowestReaction);
  }

 private:
  void note(const Finding& finding) {
    if (finding.kind_class() != KindClass::end || !finding.when.end_ns) return;
    const int64_t time = *finding.when.end_ns;
    if (explains_itself(finding)) last_own_failure_ = std::max(last_own_failure_, time);
    if (!is_crash(finding)) first_end_ = std::min(first_end_, time);
    if (!is_crash(finding) || is_of_rank(finding)) trouble_ = std::min(trouble_, time);
  }

  bool outlives_error(const Finding& error) const {
    if (is(error, Kind::printed_device_error, Kind::printed_oom_kill, Kind::printed_stop))
      return false;
    return error.is_superseded || (error.resumed_ns && *error.resumed_ns < trouble_ - kMoment) ||
           (is(error, Kind::printed_error, Kind::printed_hint) &&
            waiting_.intersects(error.subject.ranks));
  }

  bool knows_helpers_;             // A bare dump without a rank may be a rank's all the same.
  int64_t trouble_ = INT64_MAX;    // The first failure or order to stop.
  int64_t first_end_ = INT64_MAX;  // Of those that are no crashes.
  int64_t last_own_failure_ = 0;
  int64_t last_output_ = 0;
  RankSet waiting_;
};

}  // namespace

Findings keep_relevant(const Roster& roster, const Ending& ending,
                       std::span<const Finding> findings) {
  Findings kept;
  for (const Finding& finding : findings) {
    if (!is_elsewhere(roster, finding)) kept.push_back(&finding);
  }
  const StopTimes stops(ending, kept);
  std::erase_if(kept, [&](const Finding* f) {
    return is_event(*f) && !is(*f, Kind::printed_stop, Kind::printed_oom_kill) && stops.precede(*f);
  });
  if (ending.how == Ending::succeeded) {
    const auto is_hidden = [&](const Finding* f) { return is_hidden_failure(ending, *f); };
    if (std::ranges::none_of(kept, is_hidden)) return {};
    std::erase_if(kept, [&](const Finding* f) { return is_crash(*f) && !is_hidden(f); });
  }
  const Aftermath aftermath(ending, kept);
  std::erase_if(kept, [&](const Finding* f) { return aftermath.outlives(*f); });
  return kept;
}

}  // namespace sonde::verdict
