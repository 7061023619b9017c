#include "logs/analyze/findings.h"

#include <re2/re2.h>

#include "base/file.h"
#include "base/launcher_label.h"
#include "base/text.h"
#include "logs/read/line_times.h"
#include "record/layout.h"

namespace sonde::logs {
namespace {

using job::Finding;
using job::Kind;

Kind kind_of(const Entry& entry) {
  const Rule& rule = *entry.rule;
  if (rule.role == Role::stop) return Kind::printed_stop;
  if (rule.role == Role::kill) return Kind::printed_kill;
  if (is_timeout(entry)) return Kind::printed_timeout;
  if (rule.category == "network" && rule.role < Role::cause) return Kind::printed_peer_loss;
  if (rule.role == Role::symptom) return Kind::printed_failure;
  if (rule.role < Role::exception) return Kind::printed_hint;
  if (rule.category == "out-of-memory" && rule.role == Role::root) return Kind::printed_oom_kill;
  if (rule.category == "host-crash") return Kind::printed_crash;
  if (rule.is_fatal()) return Kind::printed_device_error;
  return entry.is_final ? Kind::printed_exception : Kind::printed_error;
}

// Without the launcher's labels, a plog record's head, the folders in which a library was built, or
// the sentence's own full stop. What victims print goes on with advice that does not apply.
std::string quotation(std::string_view line, bool is_victims) {
  constexpr size_t kLongest = 200;
  static const RE2 kSourcePath(R"(/\S*/(\w+\.(?:cc|cpp|cu|h|hpp):\d+))", RE2::Latin1);
  take_launcher_labels(line);
  if (PlogHead head; parse_plog_head(line, head)) line = head.rest.substr(head.rest.find(' ') + 1);
  line = trim(line);
  if (is_victims) line = line.substr(0, line.find(". "));
  if (line.ends_with('.')) line.remove_suffix(1);
  std::string text(line);
  RE2::GlobalReplace(&text, kSourcePath, "\\1");
  return shortened(text, kLongest);
}

job::Message meaning_of(const Entry& entry) {
  const Rule& rule = *entry.rule;
  if (rule.code.empty() && rule.pattern.empty() && rule.name.empty()) return {};
  return {"meaning",
          {{"meaning", rule.meaning},
           {"key", rule.category == "unknown" ? "" : rule.category},
           {"category", job::nested({"category." + rule.category})},
           {"code", entry.code.size() <= 12 ? entry.code : ""}}};
}

class FindingMaker {
 public:
  FindingMaker(const Diagnosis& diagnosis, const Rules& rules, const job::Roster& roster)
      : diagnosis_(diagnosis), rules_(rules), roster_(roster) {}

  Finding make(const Entry& entry, bool is_cause) {
    const Kind kind = kind_of(entry);
    Finding finding{.kind = kind,
                    .subject = subject_of(entry),
                    .arguments = {{"text", quotation(entry.text, kind == Kind::printed_peer_loss)},
                                  {"meaning", job::nested(meaning_of(entry))},
                                  {"advice", job::nested(advice_of(entry))},
                                  {"device", is_cause ? site_text(diagnosis_) : ""}},
                    .site = entry.frame,
                    .basis = job::Basis::printed,
                    .source = {diagnosis_.scan.files[entry.file], entry.line},
                    .signature = entry.kind,
                    .is_superseded = entry.is_superseded};
    constexpr int64_t kTellingSteps = 5;
    if (diagnosis_.scan.steps[entry.file] - entry.steps_before >= kTellingSteps)
      finding.arguments.push_back({"precedes_progress", int64_t{1}});
    date(entry, finding);
    return finding;
  }

 private:
  job::Subject subject_of(const Entry& entry) const {
    job::Subject subject{job::RankSet::of(entry.rank), entry.host};
    if (const auto host = roster_.hosts.find(entry.rank.value_or(-1)); host != roster_.hosts.end())
      subject.host = host->second;
    return subject;
  }

  job::Message advice_of(const Entry& entry) const {
    if (meaning_of(entry).key.empty()) return {};
    return {"rule-advice",
            {{"advice", rules_.advice_for(*entry.rule)},
             {"general", job::nested({"category." + entry.rule->category + ".advice"})}}};
  }

  // A process takes a while to die of an exception, and may print as it does. PyTorch labels only
  // the tracebacks of exceptions that nothing caught.
  void date(const Entry& entry, Finding& finding) {
    constexpr int64_t kSecond = 1'000'000'000;
    const LineTimes& times = times_of(entry.file);
    finding.when.end_ns = times.time_of(entry.last_line);
    if (!entry.is_final || !entry.text.starts_with("[rank"))
      finding.resumed_ns = times.next_output(entry.last_line, (entry.is_final ? 5 : 1) * kSecond);
    if (finding.when.end_ns) {
      finding.when.attempt = roster_.attempt_at(*finding.when.end_ns);
    } else if (const job::Identity* known =
                   entry.pid ? roster_.find(entry.host, *entry.pid) : nullptr) {
      finding.when.attempt = known->attempt;
    } else if (entry.last_line <= end_of_earlier_attempts(entry.file)) {
      finding.when.attempt = roster_.last_attempt() - 1;
    }
  }

  // In a log without times: the last error that names a process of an earlier attempt.
  int64_t end_of_earlier_attempts(size_t file) {
    const auto [known, is_new] = earlier_ends_.try_emplace(file, 0);
    if (!is_new || roster_.last_attempt() == 0) return known->second;
    for (const Entry& entry : diagnosis_.scan.entries) {
      const job::Identity* identity =
          entry.file == file && entry.pid ? roster_.find(entry.host, *entry.pid) : nullptr;
      if (identity != nullptr && identity->rank && identity->attempt < roster_.last_attempt())
        known->second = std::max(known->second, entry.last_line);
    }
    return known->second;
  }

  const LineTimes& times_of(size_t file) {
    if (const auto known = times_.find(file); known != times_.end()) return known->second;
    const std::string path = diagnosis_.scan.files[file] + std::string(record::kTimesSuffix);
    return times_.try_emplace(file, is_regular_file(path) ? try_read_file(path).value_or("") : "")
        .first->second;
  }

  const Diagnosis& diagnosis_;
  const Rules& rules_;
  const job::Roster& roster_;
  std::map<size_t, LineTimes> times_;
  std::map<size_t, int64_t> earlier_ends_;
};

void add_holdouts(const Diagnosis& diagnosis, std::vector<Finding>& findings) {
  const auto [ranks, timed_out_earlier] = find_holdouts(diagnosis.scan);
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

}  // namespace

std::vector<Finding> findings_of(const Diagnosis& diagnosis, const Rules& rules,
                                 const job::Roster& roster) {
  FindingMaker maker(diagnosis, rules, roster);
  std::vector<Finding> findings;
  for (const size_t index : diagnosis.order) {
    const bool is_cause = diagnosis.cause && findings.empty();
    findings.push_back(
        maker.make(is_cause ? *diagnosis.cause : diagnosis.scan.entries[index], is_cause));
  }
  // Recorded ranks have stacks and statuses to go by.
  if (roster.hosts.empty()) add_holdouts(diagnosis, findings);
  return findings;
}

}  // namespace sonde::logs
