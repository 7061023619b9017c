// Step 4. `certain` needs recorded evidence that leaves one explanation.
#include "verdict/steps/steps.h"

namespace sonde::verdict {
namespace {

// A rank that computes may be in a long phase, and one that sleeps may be about to wake.
bool is_hang_certain(const Ending& ending, const Finding& cause) {
  constexpr int64_t kLongEnough = 2 * kSecond;
  if (cause.kind <= Kind::mismatched || is(cause, Kind::never_queued, Kind::never_posted) ||
      cause.waits_for.is_known())
    return true;
  return ending.how == Ending::timed_out && is(cause, Kind::stuck, Kind::locked_out) &&
         cause.when.duration_ns() >= kLongEnough;
}

}  // namespace

Outcome find_outcome(const Ending& ending, const Explanation& explanation) {
  const auto has = [&](auto... kinds) {
    return std::ranges::any_of(explanation.causes,
                               [&](const auto& cause) { return is(cause.finding, kinds...); });
  };
  if (explanation.has_crashed ||
      has(Kind::crashed, Kind::aborted, Kind::aborted_in_communication, Kind::sanitizer_error,
          Kind::printed_crash, Kind::kernel_faulted))
    return Outcome::crash;
  if (has(Kind::out_of_memory, Kind::printed_oom_kill)) return Outcome::killed;
  if (explanation.is_hang || ending.how == Ending::timed_out || ending.how == Ending::silent)
    return Outcome::hang;
  if (has(Kind::sigkilled, Kind::vanished, Kind::signalled, Kind::got_sigterm, Kind::printed_kill,
          Kind::printed_stop, Kind::termination_order, Kind::interruption, Kind::job_lost))
    return Outcome::killed;
  return explanation.causes.empty() ? Outcome::ok : Outcome::error;
}

Confidence find_confidence(const Ending& ending, const Explanation& explanation) {
  if (explanation.causes.empty()) {
    if (ending.how == Ending::succeeded) return Confidence::certain;
    return explanation.headline.key == "headline.printed-success" ? Confidence::likely
                                                                  : Confidence::unknown;
  }
  if (explanation.support < Explanation::leading) return Confidence::unknown;
  const Finding& cause = explanation.causes[0].finding;
  const bool is_certain = explanation.support == Explanation::sole &&
                          cause.basis == job::Basis::recorded &&
                          (!explanation.is_hang || is_hang_certain(ending, cause));
  return is_certain ? Confidence::certain : Confidence::likely;
}

}  // namespace sonde::verdict
