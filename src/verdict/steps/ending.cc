// Step 1. Statuses and records decide how a job ended; logs do only where there are none.
#include "verdict/steps/steps.h"

namespace sonde::verdict {
namespace {

// A job may take SIGTERM or Ctrl-C as a request to save its state, and go on.
bool is_outlived(const Finding& order, std::optional<int64_t> ended_ns) {
  constexpr int64_t kLongestShutdown = 120 * kSecond;
  return !is(order, Kind::timeout_order) && order.when.end_ns && ended_ns &&
         *ended_ns - *order.when.end_ns > kLongestShutdown;
}

State find_state(const Findings& states) {
  const Findings running =
      select(states, [](const Finding& f) { return is(f, Kind::job_running, Kind::job_silent); });
  const auto is_remote = [](const Finding* f) {
    const int64_t* is_here = f->argument<int64_t>("is_here");
    return is_here != nullptr && *is_here == 0;
  };
  // A launcher may have answered a failure by killing the rest since their last heartbeat.
  if (!running.empty()) {
    return first_of(states, Kind::job_failed) != nullptr && std::ranges::all_of(running, is_remote)
               ? State::unknown
               : State::running;
  }
  return states.empty() || first_of(states, Kind::job_unheard) != nullptr ? State::unknown
                                                                          : State::ended;
}

// Without a `sonde run`, dumps that were written on SIGTERM show a cancelled job.
Ending unrecorded_ending(const Findings& all) {
  const Finding* order = first_of(all, Kind::printed_stop, Kind::got_sigterm);
  if (order == nullptr) return {};
  return {Ending::cancelled, State::ended, order};
}

}  // namespace

Ending find_ending(std::span<const Finding> findings) {
  Findings all;
  for (const Finding& finding : findings) all.push_back(&finding);
  const Findings states =
      select(all, [](const Finding& f) { return f.kind_class() == KindClass::state; });
  if (states.empty()) return unrecorded_ending(all);
  std::optional<int64_t> ended_ns;
  for (const Finding* state : states) ended_ns = std::max(ended_ns, state->when.end_ns);
  Ending ending{.state = find_state(states)};
  ending.orders = select(all, [&](const Finding& f) {
    return f.kind_class() == KindClass::order && !is(f, Kind::printed_stop) &&
           !is_outlived(f, ended_ns);
  });
  // MPICH's launcher gives status 0 when it is cancelled.
  const bool has_succeeded =
      first_of(all, Kind::unfinalized) == nullptr &&
      std::ranges::all_of(states, [](const Finding* f) { return is(*f, Kind::job_succeeded); });
  const std::pair<Ending::How, const Finding*> choices[] = {
      {Ending::timed_out, first_of(ending.orders, Kind::timeout_order)},
      {Ending::succeeded, has_succeeded ? states[0] : nullptr},
      {Ending::cancelled, ending.orders.empty() ? nullptr : ending.orders[0]},
      {Ending::failed, first_of(states, Kind::job_failed)},
      {Ending::silent, first_of(states, Kind::job_silent)},
      {Ending::going_on, first_of(states, Kind::job_running, Kind::job_unheard)},
      {Ending::lost, first_of(states, Kind::job_lost)}};
  std::tie(ending.how, ending.record) =
      *std::ranges::find_if(choices, [](const auto& choice) { return choice.second != nullptr; });
  // It is being ended, although not every `sonde run` has recorded that yet.
  if (ending.how == Ending::timed_out) ending.state = State::ended;
  return ending;
}

}  // namespace sonde::verdict
