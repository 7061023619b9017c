// Runs the steps, and gives each finding its role.
#include "verdict/verdict.h"

#include <unordered_map>
#include <unordered_set>

#include "job/catalogue.h"
#include "verdict/steps/steps.h"

namespace sonde::verdict {
namespace {

// Joins findings that differ only in who they are about.
class Joiner {
 public:
  void add(const Finding& finding) {
    const auto [entry, is_new] = numbers_.try_emplace(job::likeness(finding), joined_.size());
    if (is_new) return joined_.push_back(finding);
    Finding& known = joined_[entry->second];
    job::Subject& subject = known.subject;
    if (subject.ranks.empty() && subject.pid != finding.subject.pid) ++subject.processes;
    subject.ranks.add(finding.subject.ranks);
    if (subject.host != finding.subject.host) subject.host.clear();
    if (finding.when.duration_ns() < known.when.duration_ns()) known.when = finding.when;
  }

  std::vector<Finding> finish() { return std::move(joined_); }

 private:
  std::unordered_map<std::string, size_t> numbers_;
  std::vector<Finding> joined_;
};

// These only prove that some other finding matters.
bool is_worth_showing(const Finding& finding, const Verdict& verdict) {
  if (is(finding, Kind::no_oom_kill))
    return !verdict.causes.empty() && is(verdict.causes[0], Kind::sigkilled, Kind::vanished) &&
           !verdict.causes[0].site.is_known();
  if (is(finding, Kind::memory_grew, Kind::memory_held, Kind::near_memory_limit) ||
      is_relaying(finding))
    return false;
  if (is(finding, Kind::values_differ))
    return verdict.outcome != Outcome::ok || verdict.state != State::ended;
  if (is(finding, Kind::finished, Kind::kernels_pending)) return verdict.outcome != Outcome::ok;
  const bool passes_signal_on = is(finding, Kind::crashed, Kind::sigkilled) &&
                                finding.basis == job::Basis::inferred &&
                                finding.subject.ranks.empty();
  if (passes_signal_on) return false;
  return finding.kind_class() != KindClass::state &&
         !is(finding, Kind::got_sigterm, Kind::waits_for_child, Kind::never_queued,
             Kind::never_posted, Kind::not_started, Kind::printed_success);
}

bool is_worth_showing_on_success(const Finding& finding) {
  return is_missing_part(finding.kind) || finding.kind_class() == KindClass::hardware ||
         finding.kind_class() == KindClass::printed || finding.kind_class() == KindClass::order ||
         is_crash(finding) ||
         is(finding, Kind::oom_kill, Kind::worker_failed, Kind::thread_failed, Kind::kernel_faulted,
            Kind::kernel_fault_ignored);
}

// The job did not fail with what it outlived.
Finding as_survived(Finding finding) {
  if (is(finding, Kind::printed_exception, Kind::printed_crash, Kind::printed_kill,
         Kind::printed_failure, Kind::printed_oom_kill))
    finding.kind = Kind::printed_hint;
  return finding;
}

class Assembly {
 public:
  Assembly(const Roster& roster, std::span<const Finding> findings)
      : roster_(roster),
        findings_(findings),
        ending_(find_ending(findings)),
        relevant_(keep_relevant(roster, ending_, findings)),
        explanation_(explain(roster, ending_, relevant_)),
        printed_victims_(printed_victims(relevant_)) {}

  Verdict finish() {
    verdict_.outcome = find_outcome(ending_, explanation_);
    verdict_.confidence = find_confidence(ending_, explanation_);
    for (const Finding& finding : findings_) {
      if (is_missing_part(finding.kind)) doubt_for(finding);
    }
    const bool has_ended = verdict_.outcome != Outcome::ok && verdict_.outcome != Outcome::hang &&
                           ending_.how == Ending::unrecorded;
    verdict_.state = has_ended ? State::ended : ending_.state;
    verdict_.cycle = explanation_.cycle;
    add_causes();
    add_others();
    name_culprit();
    verdict_.headline = headline();
    add_earlier_attempts();
    add_advice();
    return std::move(verdict_);
  }

 private:
  // The cause may be there, unless what is recorded here needs no other.
  void doubt_for(const Finding& missing) {
    if (const auto* ranks = missing.argument<RankSet>("ranks");
        ranks != nullptr && !is(missing, Kind::tasks_missing))
      missing_.add(*ranks);
    const bool stands_alone =
        !explanation_.causes.empty() &&
        (is(explanation_.causes[0].finding, Kind::crashed, Kind::deadlocked) ||
         !explanation_.cycle.empty());
    if (verdict_.outcome == Outcome::ok) verdict_.confidence = Confidence::unknown;
    if (verdict_.confidence == Confidence::certain && !stands_alone)
      verdict_.confidence = Confidence::likely;
  }

  void add_causes() {
    const bool are_suspects =
        !explanation_.is_hang || explanation_.has_waiters ||
        (!explanation_.causes.empty() && explanation_.causes[0].finding.kind < Kind::stuck);
    Joiner causes;
    for (auto& [finding, origin] : explanation_.causes) {
      if (const auto host = roster_.hosts.find(
              finding.subject.ranks.empty() ? -1 : finding.subject.ranks.first());
          finding.subject.host.empty() && host != roster_.hosts.end())
        finding.subject.host = host->second;
      causes.add(finding);
      origins_.insert(origin);
      if (!finding.subject.is_helper && finding.kind_class() != KindClass::remark)
        culprits_.add(finding.subject.ranks);
      if (are_suspects && finding.kind_class() != KindClass::remark &&
          (!finding.subject.ranks.empty() || finding.subject.pid))
        verdict_.suspects.push_back(finding);
    }
    verdict_.causes = causes.finish();
  }

  bool is_victim(const Finding& finding) const {
    if (verdict_.outcome == Outcome::ok || is(finding, Kind::waits_for_child)) return false;
    if (is(finding, Kind::exited, Kind::exited_after_waiting) &&
        printed_victims_.intersects(finding.subject.ranks))
      return false;  // What it printed says more.
    return finding.kind_class() == KindClass::wait ||
           (finding.kind_class() == KindClass::end && is_of_rank(finding) &&
            !is(finding, Kind::got_sigterm) && !culprits_.intersects(finding.subject.ranks));
  }

  bool is_told_by_cause(const Finding& wait) const {
    return wait.kind_class() == KindClass::wait && !verdict_.causes.empty() &&
           is(verdict_.causes[0], Kind::called_other, Kind::waits_alone, Kind::expects_other) &&
           wait.subject.ranks == verdict_.causes[0].subject.ranks &&
           wait.site.line == verdict_.causes[0].site.line;
  }

  bool is_told_as_missing(const Finding& finding) const {
    return is(finding, Kind::unheard) && finding.subject.ranks.without(missing_).empty();
  }

  void add_others() {
    const std::unordered_set<const Finding*> relevant(relevant_.begin(), relevant_.end());
    Joiner victims;
    Joiner context;
    for (const Finding& finding : findings_) {
      if (is(finding, Kind::collective_pending, Kind::message_pending) &&
          relevant.contains(&finding)) {
        Finding rest = finding;
        rest.subject.ranks = finding.subject.ranks.without(culprits_);
        if (!rest.subject.ranks.empty()) victims.add(rest);
      } else if (origins_.contains(&finding) || is_told_by_cause(finding) ||
                 is_told_as_missing(finding) ||
                 finding.when.attempt.value_or(INT64_MAX) < roster_.last_attempt()) {
        continue;
      } else if (relevant.contains(&finding) && is_victim(finding)) {
        victims.add(finding);
      } else if (is_context(finding, relevant.contains(&finding))) {
        context.add(relevant.contains(&finding) ? finding : as_survived(finding));
      }
    }
    verdict_.victims = victims.finish();
    order_victims();
    verdict_.context = context.finish();
    keep_one_order();
  }

  // A chain is told from its end: first who waits for the culprit, then who waits for those.
  void order_victims() {
    constexpr int kLongestToldChain = 8;
    std::vector<Finding>& all = verdict_.victims;
    std::ranges::stable_sort(all, {}, [](const Finding& f) {
      return std::pair(f.kind_class() != KindClass::wait, -f.subject.ranks.size());
    });
    RankSet reached = culprits_;
    auto rest = all.begin();
    for (int link = 0; link < kLongestToldChain; ++link) {
      const auto next = std::stable_partition(rest, all.end(), [&](const Finding& f) {
        return f.waits_for.process || f.waits_for.ranks.intersects(reached);
      });
      for (; rest != next; ++rest) reached.add(rest->subject.ranks);
    }
  }

  // Each `sonde run` records the order, but only the one that gave it knows the silence.
  void keep_one_order() {
    std::vector<Finding>& all = verdict_.context;
    const auto is_order = [](const Finding& f) { return is(f, Kind::timeout_order); };
    const auto has_silence = [&](const Finding& f) { return is_order(f) && f.when.begin_ns; };
    if (std::ranges::any_of(all, has_silence))
      std::erase_if(all, [&](const Finding& f) { return is_order(f) && !has_silence(f); });
  }

  bool is_context(const Finding& finding, bool is_relevant) const {
    if (is(finding, Kind::seen, Kind::exited, Kind::exited_after_waiting) &&
        printed_victims_.intersects(finding.subject.ranks))
      return false;  // It was shutting down.
    if (ending_.how == Ending::succeeded && relevant_.empty())
      return is_worth_showing_on_success(finding);
    const bool is_shutdown =
        !is_relevant && (finding.kind_class() == KindClass::end || is(finding, Kind::finished));
    return is_worth_showing(finding, verdict_) && (!is_shutdown || is_crash(finding));
  }

  // Where all ranks hang alike, none is the culprit; where all fail alike, the first one stands for
  // them.
  void name_culprit() {
    if (verdict_.causes.empty()) return;
    const job::Subject& subject = explanation_.causes[0].finding.subject;
    const int64_t size = std::max(roster_.size, roster_.ranks.size());
    const bool is_everyone =
        explanation_.is_hang && size > 1 && culprits_.size() >= size &&
        !verdict_.causes[0].subject.is_helper &&
        (verdict_.causes.size() == 1 || !is(verdict_.causes.back(), Kind::waits_for_lock));
    if (explanation_.support == Explanation::none || is_everyone) return;
    if (!subject.ranks.empty()) verdict_.rank = subject.ranks.first();
    const auto grown = std::ranges::find(verdict_.causes, Kind::memory_grew, &Finding::kind);
    if (grown != verdict_.causes.end() && grown->subject.ranks.size() == 1)
      verdict_.rank = grown->subject.ranks.first();
    verdict_.host = subject.host;
  }

  Message headline() const {
    if (!explanation_.headline.key.empty() || !verdict_.causes.empty())
      return explanation_.headline;
    if (verdict_.outcome == Outcome::hang) return {"headline.no-stacks"};
    if (ending_.how == Ending::succeeded && verdict_.confidence == Confidence::certain)
      return {"headline.succeeded"};
    return {verdict_.state == State::running ? "headline.running" : "headline.no-failure"};
  }

  // An earlier launch that ended well was a step of a script, and no attempt.
  void add_earlier_attempts() {
    std::map<int64_t, std::vector<Finding>> earlier;
    for (const Finding& finding : findings_) {
      if (finding.when.attempt.value_or(INT64_MAX) >= roster_.last_attempt()) continue;
      earlier[*finding.when.attempt].push_back(finding);
      earlier[*finding.when.attempt].back().when.attempt.reset();
    }
    Roster then;
    then.launcher_warns = roster_.launcher_warns;
    then.ranks = roster_.ranks;
    Message last;
    for (auto& [attempt, findings] : earlier) {
      const auto is_end = [](const Finding& f) { return f.kind_class() == KindClass::end; };
      if (std::ranges::none_of(findings, is_end)) continue;
      findings.push_back(
          {.kind = Kind::job_failed, .arguments = {{"status", job::nested({"status.failed"})}}});
      const Verdict old = judge(then, findings);
      last = {"remark.attempt",
              {{"attempt", verdict_.attempts++},
               {"cause",
                job::nested(old.causes.empty() ? Message() : sentence_message(old.causes[0]))}}};
    }
    verdict_.attempts = std::max(verdict_.attempts, roster_.counted_restarts + 1);
    if (verdict_.attempts > 1)
      verdict_.remarks.push_back(
          {"remark.attempts", {{"attempts", verdict_.attempts}, {"last", job::nested(last)}}});
  }

  bool lacks_reason() const {
    const auto is_printed = [](const Finding& f) { return f.basis == job::Basis::printed; };
    return verdict_.outcome == Outcome::error && !verdict_.causes[0].site.is_known() &&
           !has_own_words(verdict_.causes[0]) && !roster_.has_output &&
           std::ranges::none_of(findings_, is_printed);
  }

  void add_advice() {
    std::unordered_set<std::string> given;
    const auto add = [&](Message message) {
      const std::string words = job::has_message(message.key) ? job::render(message) : "";
      if (!words.empty() && given.insert(words).second)
        verdict_.advice.push_back(std::move(message));
    };
    if (!explanation_.doubt.key.empty()) {
      verdict_.remarks.insert(verdict_.remarks.begin(), explanation_.doubt);
      add({explanation_.doubt.key + ".advice"});
    }
    for (const Finding& cause : verdict_.causes) {
      const bool is_answered = is(cause, Kind::waits_for_device) &&
                               first_of(relevant_, Kind::kernel_unfinished) != nullptr;
      if (verdict_.advice.empty() && !is_answered) add(advice_message(cause));
    }
    if (verdict_.advice.empty() && lacks_reason()) add({"unexplained"});
    if (verdict_.outcome == Outcome::ok && verdict_.state == State::running) add({"take-a-look"});
    for (const Finding& finding : verdict_.context) {
      const bool is_notable =
          finding.subject.device || is(finding, Kind::unheard) || is_missing_part(finding.kind);
      if (is_notable && verdict_.advice.size() < 3) add(advice_message(finding));
    }
  }

  const Roster& roster_;
  std::span<const Finding> findings_;
  Ending ending_;
  Findings relevant_;
  Explanation explanation_;
  RankSet printed_victims_;
  std::unordered_set<const Finding*> origins_;
  RankSet culprits_;
  RankSet missing_;
  Verdict verdict_;
};

}  // namespace

std::string_view name_of(Outcome outcome) {
  constexpr std::string_view kNames[] = {"ok", "crash", "hang", "error", "killed"};
  return kNames[static_cast<size_t>(outcome)];
}

std::string_view name_of(State state) {
  constexpr std::string_view kNames[] = {"running", "ended", "unknown"};
  return kNames[static_cast<size_t>(state)];
}

std::string_view name_of(Confidence confidence) {
  constexpr std::string_view kNames[] = {"unknown", "likely", "certain"};
  return kNames[static_cast<size_t>(confidence)];
}

Verdict judge(const Roster& roster, std::span<const Finding> findings) {
  return Assembly(roster, findings).finish();
}

}  // namespace sonde::verdict
