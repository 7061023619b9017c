// Step 3, where something has failed: the first failure that is not a victim's.
#include <csignal>

#include "job/runtimes.h"
#include "verdict/steps/steps.h"

namespace sonde::verdict {
namespace {

using Result = std::optional<Explanation>;

int64_t time_of(const Finding* finding) { return finding->when.end_ns.value_or(INT64_MAX); }

bool is_fault(const Finding* end) {
  return end != nullptr && is(*end, Kind::crashed) && end->basis == job::Basis::recorded;
}

bool is_known_to_a_rule(const Finding& error) { return error.has_message("meaning"); }

Explanation explanation_of(const Findings& causes, Explanation::Support support,
                           Message doubt = {}) {
  Explanation explanation{.support = support, .doubt = std::move(doubt)};
  for (const Finding* cause : causes) explanation.add(*cause);
  return explanation;
}

class FailureSearch {
 public:
  FailureSearch(const Roster& roster, const Ending& ending, const Findings& relevant)
      : roster_(roster), ending_(ending), relevant_(relevant) {
    printed_victims_ = printed_victims(relevant);
    vanished_ = select(relevant, [](const Finding& f) { return is(f, Kind::vanished); });
    order_ends();
  }

  // The rules, from the one that overrules most.
  Result run() const {
    for (const auto rule :
         {&FailureSearch::out_of_memory, &FailureSearch::failed_device, &FailureSearch::own_failure,
          &FailureSearch::refused_collective, &FailureSearch::printed_error,
          &FailureSearch::vanished_rank, &FailureSearch::early_finish, &FailureSearch::first_end}) {
      if (Result result = (this->*rule)()) return result;
    }
    return std::nullopt;
  }

 private:
  // Where there are ranks, a launcher's status only repeats theirs.
  // So does its exception, or a later command's, where a rank has died without a record.
  void order_ends() {
    const bool has_lost_rank = !vanished_.empty() && are_few(vanished_);
    ends_ = select(relevant_, [&](const Finding& f) {
      const bool is_launchers = f.subject.ranks.empty() && !roster_.ranks.empty() &&
                                (!explains_itself(f) || (has_lost_rank && !is_crash(f)));
      return f.kind_class() == KindClass::end && !is(f, Kind::vanished) && !is_launchers;
    });
    std::ranges::stable_sort(ends_, {}, time_of);
    if (!is_lone_sigterm())
      std::erase_if(ends_, [](const Finding* f) { return is(*f, Kind::got_sigterm); });
    if (ends_.empty()) return;
    first_ = ends_[0];
    const auto own =
        std::ranges::find_if(ends_, [](const Finding* f) { return explains_itself(*f); });
    // Another host's clock, or none at all, cannot put an unexplained end before an explained one.
    if (own != ends_.end() &&
        (!(*own)->when.end_ns || ((*own)->subject.host != first_->subject.host &&
                                  time_of(*own) - kClockSkew < time_of(first_))))
      first_ = *own;
    // A rank that cleans up before its exception ends it outlasts the peers that have lost it.
    const auto is_victims = [&](const Finding* end) {
      return is(*end, Kind::aborted_in_communication) || is_relaying(*end) ||
             (!explains_itself(*end) && printed_victims_.intersects(end->subject.ranks));
    };
    if (own != ends_.end() && is(**own, Kind::raised) &&
        std::all_of(ends_.begin(), own, is_victims) &&
        first_of(relevant_, Kind::printed_timeout) == nullptr)
      first_ = *own;
  }

  // A launcher or a scheduler sends SIGTERM to all ranks at once.
  bool is_lone_sigterm() const {
    constexpr int64_t kTogether = kSecond / 4;
    if (ends_.size() < 2 || !is(*ends_[0], Kind::got_sigterm) || !vanished_.empty() ||
        first_of(relevant_, Kind::finished) != nullptr)
      return false;
    const Finding* next = first_of(Findings(ends_.begin() + 1, ends_.end()), Kind::got_sigterm);
    return next == nullptr || time_of(next) - time_of(ends_[0]) > kTogether;
  }

  bool has_failed() const {
    return ending_.how != Ending::going_on &&
           (ending_.how != Ending::unrecorded || first_ != nullptr);
  }

  const Finding* own_error() const {
    return first_of(relevant_, Kind::printed_device_error, Kind::printed_exception,
                    Kind::printed_error, Kind::printed_crash);
  }

  Findings ends_like(const Finding& end) const {
    const std::string likeness = job::likeness(end);
    Findings alike = select(ends_, [&](const Finding& f) {
      return &f != &end && f.kind == end.kind && job::likeness(f) == likeness;
    });
    alike.insert(alike.begin(), &end);
    return alike;
  }

  // The cgroup's counter and the scheduler's notice say what happened, but not to whom.
  Result out_of_memory() const {
    const Finding* notice = first_of(relevant_, Kind::oom_kill, Kind::printed_oom_kill);
    const Finding* killed = first_of(ends_, Kind::sigkilled);
    if (killed == nullptr && !vanished_.empty() && are_few(vanished_)) killed = vanished_[0];
    const bool is_counted = notice != nullptr && is(*notice, Kind::oom_kill);
    const bool has_no_victim = killed == nullptr && vanished_.empty() && !has_kill_status();
    if (notice == nullptr || (is_counted && !has_failed()) ||
        (first_ != nullptr && explains_itself(*first_) && killed != first_) ||
        (is_counted && has_no_victim && (ending_.how != Ending::failed || own_error() != nullptr)))
      return std::nullopt;
    Explanation explanation = explanation_of(
        {notice}, is_counted && !has_no_victim && killed != nullptr && is(*killed, Kind::sigkilled)
                      ? Explanation::sole
                      : Explanation::leading);
    Finding& cause = explanation.causes[0].finding;
    if (is_counted) cause.kind = Kind::out_of_memory;
    if (is_counted) cause.subject.ranks = {};
    if (killed != nullptr) cause.subject = killed->subject;
    return explanation;
  }

  bool has_kill_status() const {
    return first_of(relevant_, Kind::sigkilled, Kind::printed_kill) != nullptr;
  }

  // Programs answer a failed device with an error or an abort, but not with a fault of their own.
  Result failed_device() const {
    const Finding* device = first_of(relevant_, Kind::device_lost, Kind::device_silent,
                                     Kind::device_ecc, Kind::device_broke);
    const Finding* error = own_error();
    if (device == nullptr || !has_failed() || is_fault(first_) ||
        (ending_.how == Ending::cancelled && first_ == nullptr) ||
        (first_ != nullptr && is(*first_, Kind::raised) && explains_itself(*first_) &&
         !is_known_to_a_rule(*first_)) ||
        (error != nullptr && is(*error, Kind::printed_exception) && !is_known_to_a_rule(*error)))
      return std::nullopt;
    return explanation_of({device}, Explanation::leading);
  }

  Result own_failure() const {
    if (first_ == nullptr || !explains_itself(*first_)) return std::nullopt;
    const Finding* error = own_error();
    const bool may_be_reaction = !is_fault(first_) && !is(*first_, Kind::kernel_faulted);
    if (may_be_reaction && error != nullptr && is(*error, Kind::printed_device_error))
      return std::nullopt;
    if (may_be_reaction && !is(*first_, Kind::raised) &&
        printed_victims_.intersects(first_->subject.ranks))
      return std::nullopt;
    const Findings alike = ends_like(*first_);
    const auto is_rival = [&](const Finding* end) {
      return explains_itself(*end) && end->subject.host != first_->subject.host &&
             time_of(end) - kClockSkew < time_of(first_) &&
             job::likeness(*end) != job::likeness(*first_);
    };
    Explanation explanation = explanation_of(alike, Explanation::sole);
    if (std::ranges::any_of(ends_, is_rival)) {
      explanation = explanation_of(alike, Explanation::leading, {"doubt.clocks"});
    } else if (ending_.how == Ending::succeeded && !is_of_rank(*first_)) {
      explanation = explanation_of(alike, Explanation::weak, {"doubt.hidden"});
    } else if (ending_.how == Ending::succeeded ||
               (may_be_reaction && !vanished_.empty() && are_few(vanished_)) ||
               (!is_of_rank(*first_) && !roster_.ranks.empty() && ending_.how != Ending::failed)) {
      explanation.support = Explanation::leading;
    }
    if (may_be_reaction) add_last_words(explanation, *first_);
    if (is(*first_, Kind::kernel_faulted)) add_devices_words(explanation, *first_);
    if (!is_of_rank(*first_)) weigh_later_exit(explanation);
    return explanation;
  }

  // The library aborts on whichever rank notices that the calls do not match.
  Result refused_collective() const {
    const Findings odd =
        select(relevant_, [](const Finding& f) { return is(f, Kind::mismatched); });
    if (first_ == nullptr || !is(*first_, Kind::aborted_in_communication) || odd.empty() ||
        first_of(relevant_, Kind::collective_pending) != nullptr)
      return std::nullopt;
    Explanation explanation =
        explanation_of(odd, odd.size() == 1 ? Explanation::sole : Explanation::none);
    explanation.has_crashed = true;
    return explanation;
  }

  // A script that fails with a status of its own may have got over an earlier command's crash.
  void weigh_later_exit(Explanation& explanation) const {
    const auto later = std::ranges::find_if(relevant_, [&](const Finding* f) {
      return is(*f, Kind::exited, Kind::raised) && !is_relaying(*f) &&
             f->subject.ranks == first_->subject.ranks && f->subject.pid != first_->subject.pid &&
             f->when.end_ns > first_->when.end_ns;
    });
    if (later == relevant_.end() || !first_->when.end_ns) return;
    const bool is_prompt = time_of(*later) - time_of(first_) < 2 * kSecond;
    if (is_prompt && !first_->subject.ranks.empty()) return;
    explanation.support = std::min(explanation.support, Explanation::leading);
    if (is_prompt || !first_->subject.ranks.empty()) return;
    explanation.support = Explanation::weak;
    explanation.doubt = {"doubt.went-on"};
    explanation.add(**later);
  }

  // Buffered output may also land behind an error, but then the launcher's word of failure is last.
  bool may_have_gone_on(const Finding& error) const {
    const auto is_early = [](const Finding* f) {
      return f->argument<int64_t>("precedes_progress") != nullptr;
    };
    const Findings failures =
        select(relevant_, [](const Finding& f) { return is(f, Kind::printed_failure); });
    return first_ == nullptr && !error.when.end_ns && ending_.how != Ending::failed &&
           is_early(&error) && std::ranges::all_of(failures, is_early);
  }

  void add_last_words(Explanation& explanation, const Finding& end) const {
    if (has_own_words(end) && !is_relaying(end)) return;
    for (const Kind kind :
         {Kind::printed_exception, Kind::printed_error, Kind::printed_crash, Kind::printed_hint}) {
      if (kind == Kind::printed_crash && is_crash(end)) continue;
      for (const Finding* error : relevant_) {
        const RankSet& ranks = error->subject.ranks;
        if (error->kind != kind || (!ranks.empty() && !ranks.intersects(end.subject.ranks)))
          continue;
        const bool is_boilerplate =
            kind == Kind::printed_hint && explains_itself(end) && is_known_to_a_rule(*error);
        if (is_boilerplate) continue;
        explanation.add(*error);
        explanation.causes.back().finding.subject = end.subject;
        return;
      }
    }
  }

  // An assertion on the device prints its condition and its line.
  void add_devices_words(Explanation& explanation, const Finding& fault) const {
    const Findings own = select(relevant_, [&](const Finding& f) {
      return is(f, Kind::printed_device_error) &&
             (f.subject.ranks.empty() || f.subject.ranks.intersects(fault.subject.ranks));
    });
    if (own.empty()) return;
    explanation.add(*own[0]);
    explanation.causes.back().finding.subject = fault.subject;
  }

  // While every rank is alive, stacks tell more than a line that may have been handled.
  Result printed_error() const {
    const Finding* error = own_error();
    const bool has_stacks = std::ranges::any_of(relevant_, [](const Finding* f) {
      return is(*f, Kind::stuck, Kind::spinning, Kind::busy, Kind::working,
                Kind::waits_in_collective, Kind::waits_for_message, Kind::waits_for_device);
    });
    if (error == nullptr || ending_.how == Ending::going_on || (first_ == nullptr && has_stacks))
      return std::nullopt;
    if (first_ != nullptr && is(*first_, Kind::aborted_in_communication) &&
        !is(*error, Kind::printed_device_error) &&
        (error->subject.ranks.empty() || error->subject.ranks == first_->subject.ranks))
      return std::nullopt;  // Those are the library's last words.
    const Findings own = select(ends_, [&](const Finding& f) {
      return error->subject.ranks.empty() ? &f == first_unexplained()
                                          : f.subject.ranks == error->subject.ranks;
    });
    const bool is_final = !is(*error, Kind::printed_error);
    if (!is_final && (!vanished_.empty() && are_few(vanished_))) return std::nullopt;
    if (!is_final && first_ != nullptr &&
        (own.empty() || printed_victims_.intersects(own[0]->subject.ranks)))
      return std::nullopt;
    if (may_have_gone_on(*error))
      return explanation_of({error}, Explanation::weak, {"doubt.progress-after"});
    if (own.empty() && error->argument<int64_t>("is_guess") != nullptr)
      return explanation_of({error}, Explanation::weak, {"doubt.guess"});
    Explanation explanation = explanation_of({error}, Explanation::leading);
    if (own.empty()) return explanation;
    if (!own[0]->subject.ranks.empty() || roster_.ranks.empty())
      explanation.causes[0].finding.subject = own[0]->subject;
    explanation.add(*own[0]);
    return explanation;
  }

  const Finding* first_unexplained() const {
    const auto found = std::ranges::find_if(
        ends_, [&](const Finding* f) { return !printed_victims_.intersects(f->subject.ranks); });
    return found != ends_.end() ? *found : first_;
  }

  bool are_few(const Findings& findings) const {
    return 2 * std::ssize(findings) <= std::max<int64_t>(roster_.ranks.size(), 2);
  }

  // A rank that dies without a record does so before its launcher's SIGTERM, which is recorded.
  // But some launchers answer a failure with SIGKILL, and then most ranks vanish.
  Result vanished_rank() const {
    if (vanished_.empty()) return std::nullopt;
    if (!are_few(vanished_)) {
      if (ends_.size() == 1 && is(*first_, Kind::sigkilled) &&
          first_->argument<int64_t>("starts_ranks") != nullptr) {
        Explanation all = explanation_of(ends_, Explanation::none, {"doubt.all-vanished"});
        for (const Finding* rank : vanished_) all.add(*rank);
        return all;
      }
      if (first_ != nullptr || first_of(relevant_, Kind::finished) != nullptr) return std::nullopt;
      const Finding* launcher = first_of(relevant_, Kind::exited);
      const int64_t* status = launcher != nullptr ? launcher->argument<int64_t>("status") : nullptr;
      if (status != nullptr && *status != SIGKILL)
        return explanation_of({launcher}, Explanation::none, {"doubt.killed-at-abort"});
      return explanation_of(vanished_, Explanation::none, {"doubt.all-vanished"});
    }
    if (has_launcher_passed_status_on()) return std::nullopt;
    const bool launcher_kills =
        (first_ != nullptr && first_of(ends_, Kind::sigkilled) != nullptr) ||
        (!roster_.launcher_warns && 2 * std::ssize(vanished_) == roster_.ranks.size());
    if (first_ != nullptr && launcher_kills && !has_printed_victims() && !is_kill_of_launcher())
      return std::nullopt;
    return explanation_of(vanished_, Explanation::leading);
  }

  // Then it has killed those that were slower to fail.
  bool has_launcher_passed_status_on() const {
    const int64_t* own = first_ != nullptr && is(*first_, Kind::exited)
                             ? first_->argument<int64_t>("status")
                             : nullptr;
    return own != nullptr && *own != SIGKILL &&
           std::ranges::any_of(relevant_, [&](const Finding* f) {
             const int64_t* status = f->argument<int64_t>("status");
             return is(*f, Kind::exited) &&
                    !job::kMpiLaunchers.prefix_of(f->subject.program).empty() &&
                    status != nullptr && *status == *own;
           });
  }

  bool is_kill_of_launcher() const {
    return std::ranges::any_of(relevant_, [](const Finding* f) {
      return is(*f, Kind::sigkilled) && f->subject.ranks.empty();
    });
  }

  bool has_printed_victims() const {
    return first_of(relevant_, Kind::printed_timeout, Kind::printed_peer_loss) != nullptr;
  }

  // A rank that leaves with status 0 takes its peers' connections along.
  Result early_finish() const {
    const Findings early = select(relevant_, [&](const Finding& f) {
      return is(f, Kind::finished) &&
             (first_ == nullptr || time_of(&f) - kSecond < time_of(first_));
    });
    const bool is_minority = 2 * std::ssize(early) < roster_.ranks.size() ||
                             (are_few(early) && (first_ == nullptr || has_printed_victims()));
    const bool has_ended_job =
        ending_.how == Ending::failed || (ending_.how == Ending::cancelled && first_ != nullptr);
    if (early.empty() || !is_minority || !has_ended_job) return std::nullopt;
    return explanation_of(early, Explanation::leading);
  }

  Findings in_own_code() const {
    return select(relevant_, [](const Finding& f) {
      return is(f, Kind::stuck, Kind::blocked, Kind::spinning, Kind::seen) &&
             f.site.is_in_users_code() && is_of_rank(f);
    });
  }

  bool has_waiters() const {
    return std::ranges::any_of(relevant_,
                               [](const Finding* f) { return f->kind_class() == KindClass::wait; });
  }

  // Ranks that wait for a stuck one time out together, and are then the first to end.
  bool is_victim(const Finding& end) const {
    if (is(end, Kind::aborted_in_communication) || printed_victims_.intersects(end.subject.ranks))
      return true;
    if (!is(end, Kind::exited, Kind::exited_after_waiting, Kind::exited_in_call, Kind::aborted))
      return false;
    if (has_printed_victims() && printed_victims_.empty()) return true;
    const Findings held = in_own_code();
    if (held.empty() || !are_few(held)) return false;
    const bool has_waited_as_long = std::ranges::all_of(held, [&](const Finding* f) {
      return is(*f, Kind::stuck) && f->when.begin_ns && end.when.begin_ns &&
             *f->when.begin_ns - kClockSkew < *end.when.begin_ns;
    });
    const bool are_blocked = std::ranges::all_of(
        held, [](const Finding* f) { return is(*f, Kind::stuck, Kind::blocked); });
    return has_waited_as_long ||
           (are_blocked && roster_.ranks.size() > 2 * std::ssize(held) && !has_waiters());
  }

  Result first_end() const {
    if (first_ == nullptr) return std::nullopt;
    const Finding* end = is(*first_, Kind::aborted_in_communication) ? first_ : first_unexplained();
    if (is_victim(*end)) return std::nullopt;
    const bool is_alone =
        roster_.ranks.size() <= 1 && end->basis == job::Basis::recorded && !is_relaying(*end);
    Explanation explanation = explanation_of(
        is(*end, Kind::exited_in_call) || has_launcher_passed_status_on() ? ends_like(*end)
                                                                          : Findings{end},
        is_alone ? Explanation::sole : Explanation::leading);
    if (!vanished_.empty() && are_few(vanished_) && !has_launcher_passed_status_on())
      explanation.support = Explanation::weak;
    // A rank that cleans up after its failure outlasts the peers that have lost it.
    if (const Findings held = in_own_code(); is(*end, Kind::exited, Kind::exited_after_waiting) &&
                                             !held.empty() && are_few(held) && !has_waiters()) {
      explanation.support = Explanation::none;
      explanation.doubt = {"doubt.first-exit"};
    }
    if (!is(*end, Kind::sigkilled, Kind::got_sigterm)) add_last_words(explanation, *end);
    return explanation;
  }

  const Roster& roster_;
  const Ending& ending_;
  const Findings& relevant_;
  Findings ends_;  // The earliest first.
  const Finding* first_ = nullptr;
  Findings vanished_;
  RankSet printed_victims_;
};

}  // namespace

std::optional<Explanation> explain_failure(const Roster& roster, const Ending& ending,
                                           const Findings& relevant) {
  return FailureSearch(roster, ending, relevant).run();
}

}  // namespace sonde::verdict
