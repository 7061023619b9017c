// Step 3 as a whole: a failure explains the ending, or else the waits do, if they show a hang.
#include "verdict/steps/steps.h"

namespace sonde::verdict {
namespace {

constexpr int64_t kLongWait = 5 * kSecond;
constexpr int64_t kVeryLongWait = 60 * kSecond;

bool is_proven(const Finding& cause) {
  return cause.kind <= Kind::stopped && cause.kind_class() == KindClass::position;
}

bool is_recorded_deadlock(const Explanation& waits) {
  return !waits.causes.empty() && (is_out_of_step(waits.causes[0].finding) ||
                                   (!waits.cycle.empty() && waits.support == Explanation::sole));
}

// Any job has some ranks waiting for others at any moment. So unless sonde has seen it stand still,
// that is a hang only if the waits lasted, or ended in timeouts.
bool shows_hang(const Ending& ending, const Explanation& waits, const Findings& relevant) {
  if (ending.how == Ending::timed_out || ending.how == Ending::silent) return true;
  const Finding* cause = waits.causes.empty() ? nullptr : &waits.causes[0].finding;
  if (cause != nullptr && (is_proven(*cause) || is_recorded_deadlock(waits))) return true;
  if (first_of(relevant, Kind::printed_timeout, Kind::collective_pending, Kind::message_pending,
               Kind::mismatched) != nullptr)
    return ending.how != Ending::going_on && waits.doubt.key != "doubt.progress";
  if (!waits.has_waiters)
    return cause != nullptr && is(*cause, Kind::in_kernel, Kind::locked_out) &&
           ending.how == Ending::unrecorded;
  // A kill finds some rank waiting for another in any job.
  if (ending.how == Ending::lost && cause == nullptr) {
    return std::ranges::any_of(relevant, [](const Finding* f) {
      return f->kind_class() == KindClass::wait && f->when.duration_ns() >= kSecond;
    });
  }
  if (ending.how == Ending::going_on)
    return cause != nullptr && cause->when.duration_ns() >= kVeryLongWait;
  if (cause != nullptr && is(*cause, Kind::seen, Kind::blocked, Kind::busy))
    return ending.how == Ending::unrecorded;
  const bool has_lasting_wait = std::ranges::any_of(relevant, [](const Finding* f) {
    return f->kind_class() == KindClass::wait && f->basis == job::Basis::recorded &&
           !is(*f, Kind::waits_for_child);
  });
  if (ending.how == Ending::cancelled && !has_lasting_wait)
    return cause != nullptr && is(*cause, Kind::stuck, Kind::locked_out) &&
           cause->when.duration_ns() >= 2 * kSecond;
  return waits.doubt.key != "doubt.progress" &&
         (has_lasting_wait ||
          (cause != nullptr && is(*cause, Kind::stuck, Kind::spinning, Kind::locked_out)));
}

void weigh_brief_look(const Ending& ending, const Findings& relevant, Explanation& waits) {
  if (waits.causes.empty() || ending.how == Ending::timed_out || ending.how == Ending::silent)
    return;
  const Finding& cause = waits.causes[0].finding;
  const bool has_timeouts = first_of(relevant, Kind::printed_timeout) != nullptr;
  const bool is_momentary =
      is(cause, Kind::stuck, Kind::spinning, Kind::blocked, Kind::busy, Kind::seen);
  const bool has_records =
      first_of(relevant, Kind::collective_pending, Kind::message_pending) != nullptr;
  const int64_t long_enough = ending.how == Ending::failed ? kSecond : kLongWait;
  if (!is_momentary || has_timeouts || has_records || cause.when.duration_ns() >= long_enough)
    return;
  waits.support = std::min(waits.support, Explanation::weak);
  waits.doubt = {"doubt.brief"};
}

// An error of the suspect's tells why it hangs. It goes first unless the stack names a line, and a
// faulted device always does.
void add_printed_error(const Findings& relevant, Explanation& waits) {
  RankSet suspects;
  for (const Explanation::Cause& cause : waits.causes) suspects.add(cause.finding.subject.ranks);
  const bool has_suspect = waits.support != Explanation::none;
  for (const Finding* error : relevant) {
    const RankSet& ranks = error->subject.ranks;
    const bool is_own = ranks.empty() || ranks.intersects(suspects);
    const bool is_on_device = is(*error, Kind::printed_device_error);
    if (!is_on_device && !(is(*error, Kind::printed_exception) && (is_own || !has_suspect)))
      continue;
    if (!is_own || !has_suspect)
      waits = {.support = Explanation::leading, .is_hang = true, .has_waiters = waits.has_waiters};
    Explanation::Cause cause{*error, error};
    if (waits.causes.size() == 1) cause.finding.subject = waits.causes[0].finding.subject;
    const bool names_line =
        !waits.causes.empty() && waits.causes[0].finding.site.is_in_users_code();
    waits.causes.insert(is_on_device || !names_line ? waits.causes.begin() : waits.causes.end(),
                        std::move(cause));
    return;
  }
}

// A system program that a job has started has no line of the user's, but its parent may.
void add_waiting_parent(const Findings& relevant, Explanation& waits) {
  if (waits.causes.size() != 1 || waits.causes[0].finding.site.is_in_users_code()) return;
  const Findings parents = select(relevant, [](const Finding& f) {
    return is(f, Kind::waits_for_child) && f.site.is_in_users_code();
  });
  if (parents.size() == 1) waits.add(*parents[0]);
}

// The record that accuses a rank may have no line, or only that of its wait for a kernel.
void add_own_line(const Findings& relevant, Explanation& waits) {
  if (waits.causes.size() != 1) return;
  const Finding& cause = waits.causes[0].finding;
  const bool is_on_device = is(cause, Kind::waits_for_device);
  if (!is_on_device && !(is(cause, Kind::mismatched) && !cause.site.is_known())) return;
  const auto line = std::ranges::find_if(relevant, [&](const Finding* f) {
    const bool is_own = cause.subject.ranks.empty() ? f->subject.pid == cause.subject.pid
                                                    : f->subject.ranks == cause.subject.ranks;
    // Scripts look for a trace's kernels among the evidence.
    const bool is_traced = f->argument<int64_t>("stream") != nullptr;
    return is_own && !is_traced && f->site.is_in_users_code() &&
           is(*f, is_on_device ? Kind::kernel_unfinished : Kind::waits_in_collective);
  });
  if (line != relevant.end()) waits.add(**line);
}

// A worker or a thread that has died leaves its owner waiting, or without a result.
void add_failed_worker(const Findings& relevant, Explanation& waits) {
  if (waits.causes.empty()) return;
  const job::Subject suspect = waits.causes[0].finding.subject;
  const auto dead = std::ranges::find_if(relevant, [&](const Finding* f) {
    return is(*f, Kind::worker_failed, Kind::thread_failed) && f->subject.ranks == suspect.ranks;
  });
  if (dead != relevant.end()) waits.add(**dead);
}

// A kill that nothing explains may be the OOM killer's, if memory was running out just before.
bool is_for_lack_of_memory(const Finding& cause, const Findings& relevant) {
  constexpr int64_t kShortlyBefore = 120 * kSecond;
  if (is(cause, Kind::out_of_memory, Kind::printed_oom_kill) || cause.has_message("memory"))
    return true;
  const Finding* alarm = first_of(relevant, Kind::near_memory_limit);
  return is(cause, Kind::sigkilled, Kind::vanished, Kind::job_lost) && alarm != nullptr &&
         first_of(relevant, Kind::no_oom_kill) == nullptr &&
         cause.when.end_ns.value_or(0) - *alarm->when.end_ns < kShortlyBefore;
}

// The killer takes the largest process, which need not be the one that grew.
void add_memory_use(const Findings& relevant, Explanation& explanation) {
  if (explanation.causes.empty() || !is_for_lack_of_memory(explanation.causes[0].finding, relevant))
    return;
  const Findings grown =
      select(relevant, [](const Finding& f) { return is(f, Kind::memory_grew); });
  const bool has_site = explanation.causes[0].finding.site.is_known();
  for (const Finding* finding : grown) explanation.add(*finding);
  const Findings places = select(relevant, [&](const Finding& f) {
    return is(f, Kind::near_memory_limit) && !has_site &&
           (grown.empty() || f.subject.pid == grown[0]->subject.pid);
  });
  if (!places.empty()) explanation.add(*places[0]);
  if (const Finding* holder = first_of(relevant, Kind::memory_held)) explanation.add(*holder);
}

// Only victims, a launcher's status or a log's vaguer lines are left.
Explanation describe_failure(const Ending& ending, const Findings& relevant) {
  Explanation explanation;
  if (ending.how == Ending::going_on || ending.how == Ending::succeeded) return explanation;
  const Findings ends = select(relevant, [](const Finding& f) {
    return f.kind_class() == KindClass::end && !is(f, Kind::got_sigterm);
  });
  if (const Finding* abort = first_of(ends, Kind::aborted_in_communication)) {
    explanation.add(*abort);
    if (const Finding* words = first_of(relevant, Kind::printed_exception);
        words != nullptr && words->subject.ranks.empty()) {
      explanation.add(*words);
      explanation.causes.back().finding.subject = abort->subject;
    }
    explanation.doubt = {"doubt.only-victims"};
    return explanation;
  }
  if (const Finding* kill = first_of(relevant, Kind::printed_kill);
      kill != nullptr && ends.empty()) {
    explanation.add(*kill);
    explanation.support = Explanation::leading;
    return explanation;
  }
  if (ending.how == Ending::cancelled || ending.how == Ending::lost) {
    const Finding* notice = first_of(relevant, Kind::printed_stop);
    explanation.add(notice != nullptr ? *notice : *ending.record);
    explanation.causes[0].finding.subject = {};
    explanation.support = ending.how == Ending::lost ? Explanation::leading : Explanation::sole;
    // Some launchers answer a rank's error by killing every process at once.
    if (ending.how == Ending::lost && !ending.record->subject.ranks.empty()) {
      explanation.support = Explanation::none;
      explanation.doubt = {"doubt.killed-at-abort"};
    }
    if (const Finding* hint = first_of(relevant, Kind::printed_hint);
        hint != nullptr && ending.how == Ending::lost) {
      explanation.add(*hint);
      explanation.support = Explanation::none;
    }
    return explanation;
  }
  const auto launcher =
      std::ranges::find_if(ends, [](const Finding* f) { return f->subject.ranks.empty(); });
  if (!ends.empty() || ending.record != nullptr)
    explanation.add(launcher != ends.end()     ? **launcher
                    : ending.record != nullptr ? *ending.record
                                               : *ends[0]);
  if (const Finding* line = first_of(relevant, Kind::printed_error, Kind::printed_hint,
                                     Kind::printed_peer_loss, Kind::printed_failure))
    explanation.add(*line);
  if (!explanation.causes.empty()) explanation.doubt = {"doubt.no-cause"};
  if (explanation.causes.empty() && first_of(relevant, Kind::printed_success) != nullptr)
    explanation = {.support = Explanation::leading, .headline = {"headline.printed-success"}};
  return explanation;
}

Explanation explain_ending(const Roster& roster, const Ending& ending, const Findings& relevant) {
  std::optional<Explanation> failure = explain_failure(roster, ending, relevant);
  if (failure && (failure->support != Explanation::none || failure->has_crashed))
    return std::move(*failure);
  Explanation waits = explain_waits(ending, relevant);
  // A job that was killed all at once still shows in its records why it had to be.
  if (failure && !is_recorded_deadlock(waits)) return std::move(*failure);
  const bool is_killed =
      first_of(relevant, Kind::printed_kill) != nullptr && ending.how == Ending::unrecorded;
  if (is_killed || !shows_hang(ending, waits, relevant)) return describe_failure(ending, relevant);
  weigh_brief_look(ending, relevant, waits);
  add_printed_error(relevant, waits);
  add_own_line(relevant, waits);
  add_waiting_parent(relevant, waits);
  add_failed_worker(relevant, waits);
  return waits;
}

}  // namespace

RankSet ranks_of(const Findings& findings) {
  std::vector<int64_t> ranks;
  for (const Finding* finding : findings)
    finding->subject.ranks.for_each([&](int64_t rank) { ranks.push_back(rank); });
  return RankSet(std::move(ranks));
}

Explanation explain(const Roster& roster, const Ending& ending, const Findings& relevant) {
  Explanation explanation = explain_ending(roster, ending, relevant);
  if (!explanation.causes.empty() && is(explanation.causes[0].finding, Kind::raised, Kind::exited))
    add_failed_worker(relevant, explanation);
  add_memory_use(relevant, explanation);
  return explanation;
}

}  // namespace sonde::verdict
