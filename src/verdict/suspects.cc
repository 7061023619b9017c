#include "verdict/suspects.h"

#include "verdict/write/sentences.h"

namespace sonde::verdict {
namespace {

// The suspects' list has no lines for victims, so it says here who waits.
Message why_of(const Finding& suspect, const Verdict& verdict) {
  Message why = job::predicate_message(suspect);
  if (verdict.victims.empty() || verdict.victims[0].kind != Kind::waits_in_collective ||
      suspect.kind < Kind::stuck || suspect.kind > Kind::seen)
    return why;
  Message outside{"outside", verdict.victims[0].arguments};
  outside.arguments.push_back({"ranks", verdict.victims[0].subject.ranks});
  outside.arguments.push_back({"why", job::nested(std::move(why))});
  return outside;
}

}  // namespace

stacks::Suspects find_suspects(const Run& run) {
  std::vector<Finding> findings;
  for (const Finding& finding : run.findings()) {
    const bool is_from_stacks = finding.basis != job::Basis::printed && !finding.subject.device;
    if (is_from_stacks &&
        (finding.kind_class() != KindClass::state || finding.kind == Kind::job_failed))
      findings.push_back(finding);
  }
  const Verdict verdict = judge(run.roster(), findings);
  stacks::Suspects suspects{.has_other_evidence = !run.flights().empty()};
  for (const Finding& suspect : verdict.suspects)
    suspects.list.push_back({suspect.subject, job::render(why_of(suspect, verdict))});
  for (const Finding& finding : verdict.context) {
    const bool is_note =
        finding.kind == Kind::unheard || finding.kind == Kind::values_differ ||
        finding.kind == Kind::collectives_finished ||
        (suspects.list.empty() && finding.kind == Kind::working && !finding.subject.ranks.empty());
    if (is_note) suspects.notes.push_back(sentence(finding, Language::english));
  }
  const Sentences all = sentences_of(verdict, Language::english);
  if (!run.flights().empty())
    std::ranges::transform(all.victims, std::back_inserter(suspects.notes), &Statement::text);
  if (verdict.confidence == Confidence::unknown && verdict.outcome == Outcome::hang)
    std::ranges::transform(all.remarks, std::back_inserter(suspects.notes), &Statement::text);
  return suspects;
}

}  // namespace sonde::verdict
