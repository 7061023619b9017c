#include "logs/analyze/findings.h"

#include "base/text.h"
#include "logs/read/line_times.h"
#include "logs/read/pattern.h"

namespace sonde::logs {
namespace {

using job::Finding;
using job::Kind;

Kind kind_of(const Event& event) {
  const Rule& rule = *event.rule;
  if (event.severity < Severity::error) return Kind::printed_hint;
  if (rule.role == Role::stop) return Kind::printed_stop;
  if (rule.role == Role::kill) return Kind::printed_kill;
  if (is_timeout(event)) return Kind::printed_timeout;
  if (rule.category == "network" && !is_own_failure(event)) return Kind::printed_peer_loss;
  if (rule.role == Role::symptom || rule.role == Role::pointer) return Kind::printed_failure;
  if (rule.category == "out-of-memory" && rule.role == Role::root) return Kind::printed_oom_kill;
  if (rule.category == "host-crash" || rule.code == "SIGFPE") return Kind::printed_crash;
  if (!is_own_failure(event)) return Kind::printed_hint;
  if (rule.is_device_failure()) return Kind::printed_device_error;
  if (event.is_final || event.is_traceback) return Kind::printed_exception;
  const bool is_firm = rule.role != Role::error || event.severity == Severity::fatal;
  return is_firm ? Kind::printed_error : Kind::printed_hint;
}

bool may_be_cause(Kind kind) {
  return kind == Kind::printed_exception || kind == Kind::printed_error ||
         kind == Kind::printed_crash || kind == Kind::printed_device_error;
}

// Without the folders in which a library was built, or the sentence's own full stop. What victims
// print goes on with advice that does not apply.
std::string quotation(std::string_view message, bool is_victims) {
  constexpr size_t kLongest = 200;
  static const Pattern kSourcePath(R"(/\S*/(\w+\.(?:cc|cpp|cu|h|hpp):\d+))");
  if (is_victims) message = message.substr(0, message.find(". "));
  if (message.ends_with('.')) message.remove_suffix(1);
  std::string text(message);
  RE2::GlobalReplace(&text, kSourcePath, "\\1");
  return shortened(text, kLongest);
}

job::Message meaning_of(const Event& event) {
  const Rule& rule = *event.rule;
  if (rule.meaning.empty() || rule.role == Role::error) return {};
  return {"meaning",
          {{"meaning", rule.meaning},
           {"key", rule.category == "unknown" ? "" : rule.category},
           {"category", job::nested({"category." + rule.category})},
           {"code", event.code.size() <= 12 ? event.code : ""}}};
}

job::Message advice_of(const Event& event, const Rules& rules) {
  if (!event.rule->is_known()) return {};
  return {"rule-advice",
          {{"advice", rules.advice_for(*event.rule)},
           {"general", job::nested({"category." + event.rule->category + ".advice"})}}};
}

class FindingMaker {
 public:
  FindingMaker(const Diagnosis& diagnosis, const Rules& rules, const job::Roster& roster)
      : diagnosis_(diagnosis), rules_(rules), roster_(roster) {}

  // Nothing for an event that is of no use to the verdict.
  std::optional<Finding> make(size_t index, bool is_ranked) {
    const bool is_cause = is_ranked && index == diagnosis_.ranking.order[0];
    const Event& event = is_cause ? *diagnosis_.cause : diagnosis_.scan.events[index];
    const Relevance& relevance = diagnosis_.aftermath.events[index];
    const bool is_candidate = std::ranges::count(diagnosis_.ranking.candidates, index) > 0;
    if (event.role() == Role::noise || relevance.fate == Fate::usual ||
        (event.severity < Severity::error && !is_candidate) ||
        (event.role() == Role::stop && !is_cause && !(is_ranked && event.rule->is_final)))
      return std::nullopt;
    Finding finding = describe(event, is_cause);
    date(event, finding);
    if (finding.when.attempt.value_or(INT64_MAX) < roster_.last_attempt()) return finding;
    if (relevance.fate == Fate::earlier) return std::nullopt;
    // Times tell better than a count of lines whether the job went on.
    const bool is_timed =
        finding.when.end_ns && relevance.fate == Fate::outlived && !event.is_final;
    finding.is_superseded = !is_ranked && !is_timed;
    constexpr int64_t kDoubtfulSteps = 5;
    if (relevance.later_steps >= kDoubtfulSteps)
      finding.arguments.push_back({"precedes_progress", int64_t{1}});
    if (roster_.hosts.empty() && !finding.when.end_ns) follow_ranking(finding, is_cause);
    // MPICH kills all ranks at MPI_Abort, so that its message is the only record.
    if (is_cause && event.role() == Role::pointer && event.rank &&
        event.rule->category == "application")
      finding.kind = Kind::printed_error;
    return finding;
  }

  Finding describe(const Event& event, bool is_cause) const {
    const Kind kind = kind_of(event);
    return {.kind = kind,
            .subject = subject_of(event),
            .arguments = {{"text", quotation(event.message, kind == Kind::printed_peer_loss)},
                          {"meaning", job::nested(meaning_of(event))},
                          {"advice", job::nested(advice_of(event, rules_))},
                          {"device", is_cause ? site_text(diagnosis_) : ""}},
            .site = event.frame,
            .basis = job::Basis::printed,
            .source = {diagnosis_.scan.files[event.file].name, event.line},
            .signature = event.kind};
  }

 private:
  // Where logs are all there is, the verdict has nothing to overrule their order with.
  void follow_ranking(Finding& finding, bool is_cause) {
    if (!is_cause) {
      if (may_be_cause(finding.kind) && !has_own_cause_) finding.kind = Kind::printed_hint;
      if (finding.kind == Kind::printed_kill && diagnosis_.cause &&
          diagnosis_.cause->role() != Role::kill)
        finding.kind = Kind::printed_failure;
      return;
    }
    if (finding.kind == Kind::printed_hint) finding.kind = Kind::printed_error;
    has_own_cause_ = may_be_cause(finding.kind);
    if (!diagnosis_.ranking.is_sure) finding.arguments.push_back({"is_guess", int64_t{1}});
  }

  job::Subject subject_of(const Event& event) const {
    job::Subject subject{job::RankSet::of(event.rank), event.host};
    if (const auto host = roster_.hosts.find(event.rank.value_or(-1)); host != roster_.hosts.end())
      subject.host = host->second;
    return subject;
  }

  // A process takes a while to die of an exception, and may print as it does. PyTorch labels only
  // the tracebacks of exceptions that nothing caught.
  void date(const Event& event, Finding& finding) {
    constexpr int64_t kSecond = 1'000'000'000;
    const LineTimes& times = times_of(event.file);
    finding.when.end_ns = times.time_of(event.last_line);
    if (!event.is_final || !event.text.starts_with("[rank"))
      finding.resumed_ns = times.next_output(event.last_line, (event.is_final ? 5 : 1) * kSecond);
    if (finding.when.end_ns) {
      finding.when.attempt = roster_.attempt_at(*finding.when.end_ns);
    } else if (const job::Identity* known =
                   event.pid ? roster_.find(event.host, *event.pid) : nullptr) {
      finding.when.attempt = known->attempt;
    } else if (event.last_line <= end_of_earlier_attempts(event.file)) {
      finding.when.attempt = roster_.last_attempt() - 1;
    }
  }

  // In a log without times: the last error that names a process of an earlier attempt.
  int64_t end_of_earlier_attempts(size_t file) {
    const auto [known, is_new] = earlier_ends_.try_emplace(file, 0);
    if (!is_new || roster_.last_attempt() == 0) return known->second;
    for (const Event& event : diagnosis_.scan.events) {
      const job::Identity* identity =
          event.file == file && event.pid ? roster_.find(event.host, *event.pid) : nullptr;
      if (identity != nullptr && identity->rank && identity->attempt < roster_.last_attempt())
        known->second = std::max(known->second, event.last_line);
    }
    return known->second;
  }

  const LineTimes& times_of(size_t file) {
    if (const auto known = times_.find(file); known != times_.end()) return known->second;
    const std::optional<File>& times = diagnosis_.scan.files[file].times;
    Blob text;
    try {
      if (times) text = times->map();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the log is of use without them.
    }
    return times_.try_emplace(file, as_text(text.bytes)).first->second;
  }

  const Diagnosis& diagnosis_;
  const Rules& rules_;
  const job::Roster& roster_;
  std::map<size_t, LineTimes> times_;
  std::map<size_t, int64_t> earlier_ends_;
  bool has_own_cause_ = false;
};

void add_holdouts(const Diagnosis& diagnosis, std::vector<Finding>& findings) {
  const auto [ranks, timed_out_earlier] = find_holdouts(diagnosis.scan, diagnosis.aftermath);
  if (ranks.empty()) return;
  std::optional<Finding> model;
  for (Finding& finding : findings) {
    if (finding.kind != Kind::printed_timeout || finding.subject.ranks.intersects(ranks)) continue;
    finding.waits_for.ranks = ranks;
    if (!model) model = finding;
  }
  if (!model) return;
  findings.push_back({.kind = timed_out_earlier ? Kind::timed_out_earlier : Kind::did_not_time_out,
                      .subject = {ranks},
                      .when = {.attempt = model->when.attempt},
                      .basis = job::Basis::printed,
                      .source = model->source});
}

void add_ending(const Diagnosis& diagnosis, const FindingMaker& maker,
                std::vector<Finding>& findings) {
  if (diagnosis.earlier_failure) {
    findings.push_back(maker.describe(diagnosis.scan.events[*diagnosis.earlier_failure], false));
    findings.back().kind = Kind::printed_in_earlier_run;
  }
  if (const auto& success = diagnosis.aftermath.success; diagnosis.ending == Ending::completed) {
    findings.push_back({.kind = Kind::printed_success,
                        .basis = job::Basis::printed,
                        .source = {diagnosis.scan.files[success->first].name, success->second}});
  }
}

}  // namespace

Finding finding_of_line(std::string_view text, const Rules& rules) {
  const Match match = rules.match(text, text);
  Event event{{}, match.rule, match.code, "", Severity::fatal};
  event.message = text;
  event.is_final = event.is_exception = event.is_traceback = true;
  Finding finding{.kind = match.rule != nullptr ? kind_of(event) : Kind::printed_exception,
                  .arguments = {{"text", quotation(text, true)}},
                  .basis = job::Basis::printed,
                  .signature = std::string(text.substr(0, text.find(':')))};
  if (match.rule == nullptr || match.rule->role < Role::cause) return finding;
  finding.arguments.push_back({"meaning", job::nested(meaning_of(event))});
  finding.arguments.push_back({"advice", job::nested(advice_of(event, rules))});
  return finding;
}

std::vector<Finding> findings_of(const Diagnosis& diagnosis, const Rules& rules,
                                 const job::Roster& roster) {
  FindingMaker maker(diagnosis, rules, roster);
  std::vector<Finding> findings;
  std::vector<bool> is_ranked(diagnosis.scan.events.size());
  const auto add = [&](size_t index) {
    if (std::optional<Finding> finding = maker.make(index, is_ranked[index]))
      findings.push_back(std::move(*finding));
  };
  for (const size_t index : diagnosis.ranking.order) {
    is_ranked[index] = true;
    add(index);
  }
  for (size_t index = 0; index < is_ranked.size(); ++index) {
    if (!is_ranked[index]) add(index);
  }
  // Recorded ranks have stacks and statuses to go by.
  if (!roster.hosts.empty()) return findings;
  add_holdouts(diagnosis, findings);
  add_ending(diagnosis, maker, findings);
  return findings;
}

}  // namespace sonde::logs
