#include "verdict/write/json.h"

#include <cmath>

#include "base/json.h"

namespace sonde::verdict {
namespace {

constexpr size_t kMostOfRole = 1000;

Json finding_json(const Finding& finding, const char* role, Language language) {
  constexpr const char* kBases[] = {"recorded", "inferred", "printed"};
  const auto& [file, line] = finding.source;
  Json variables = Json::array();
  for (const auto& [name, type, text] : finding.site.values)
    variables.push_back({{"name", name}, {"type", type}, {"value", text ? Json(*text) : Json()}});
  return {{"kind", job::kind_name(finding.kind)},
          {"role", role},
          {"basis", kBases[static_cast<size_t>(finding.basis)]},
          {"ranks", or_null(finding.subject.ranks.text())},
          {"host", or_null(finding.subject.host)},
          {"text", sentence(finding, language)},
          {"source", or_null(line == 0 ? file : fmt::format("{}:{}", file, line))},
          {"function", or_null(finding.site.function)},
          {"file", or_null(finding.site.file)},
          {"line", unless_zero(finding.site.line)},
          {"variables", variables}};
}

Json slow_json(const Slow& slow) {
  return {{"ranks", or_null(slow.ranks.text())},
          {"reason", name_of(slow.reason)},
          {"function", or_null(slow.site.function)},
          {"file", or_null(slow.site.file)},
          {"line", unless_zero(slow.site.line)},
          {"lost_share", std::round(1000 * slow.lost_share) / 1000},
          {"since_ns", or_null(slow.since_ns)}};
}

}  // namespace

std::string verdict_json(const Verdict& verdict, Language language,
                         const std::vector<std::string>& warnings) {
  const Sentences all = sentences_of(verdict, language);
  std::string summary;
  for (const Statement& part : all.summary)
    summary.append(summary.empty() || language == Language::chinese ? "" : " ").append(part.text);
  std::vector<std::string> evidence;
  for (const auto* part : {&all.victims, &all.remarks, &all.context})
    std::ranges::transform(*part, std::back_inserter(evidence), &Statement::text);
  std::vector<std::string> advice;
  std::ranges::transform(all.advice, std::back_inserter(advice), &Statement::text);
  Json findings = Json::array();
  for (const auto& [role, list] : {std::pair("cause", &verdict.causes),
                                   {"victim", &verdict.victims},
                                   {"context", &verdict.context}}) {
    for (const Finding& finding : std::span(*list).first(std::min(list->size(), kMostOfRole)))
      findings.push_back(finding_json(finding, role, language));
  }
  return dump({{"outcome", name_of(verdict.outcome)},
               {"state", name_of(verdict.state)},
               {"confidence", name_of(verdict.confidence)},
               {"attempts", verdict.attempts},
               {"host", or_null(verdict.host)},
               {"rank", or_null(verdict.rank)},
               {"cycle", or_null(verdict.cycle.text())},
               {"slow", verdict.slow ? slow_json(*verdict.slow) : Json()},
               {"summary", summary},
               {"evidence", evidence},
               {"next_steps", advice},
               {"findings", findings},
               {"warnings", warnings}}) +
         '\n';
}

}  // namespace sonde::verdict
