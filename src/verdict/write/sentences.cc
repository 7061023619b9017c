#include "verdict/write/sentences.h"

#include <utility>

namespace sonde::verdict {
namespace {

using job::capitalized;

Statement statement_of(Message message, Language language, const Finding* finding = nullptr) {
  return {sentence(message, language), std::move(message), finding};
}

void add_sentences(std::span<const Finding> findings, size_t most, bool with_hosts,
                   Language language, std::vector<Statement>& sentences) {
  std::string last_host;
  for (const Finding& finding : findings.first(std::min(findings.size(), most))) {
    Finding told = finding;
    const bool is_repeat = std::exchange(last_host, told.subject.host) == told.subject.host;
    if ((!with_hosts || is_repeat) && !told.subject.device) told.subject.host.clear();
    sentences.push_back(statement_of(job::sentence_message(told), language, &finding));
  }
  if (findings.size() > most)
    sentences.push_back(statement_of(
        {"more", {{"count", static_cast<int64_t>(findings.size() - most)}}}, language));
}

}  // namespace

std::string sentence(const Finding& finding, Language language) {
  return sentence(job::sentence_message(finding), language);
}

std::string sentence(const Message& message, Language language) {
  std::string text = job::render({"full-stop", {{"text", job::nested(message)}}}, language);
  return language == Language::english ? capitalized(std::move(text)) : text;
}

Sentences sentences_of(const Verdict& verdict, Language language) {
  constexpr size_t kMostCauses = 4;
  constexpr size_t kMostOthers = 40;
  Sentences all;
  if (!verdict.headline.key.empty())
    all.summary.push_back(statement_of(verdict.headline, language));
  add_sentences(verdict.causes, kMostCauses, true, language, all.summary);
  for (const Message& message : verdict.slow ? verdict.slow->sentences : std::vector<Message>())
    all.summary.push_back(statement_of(message, language));
  add_sentences(verdict.victims, kMostOthers, false, language, all.victims);
  add_sentences(verdict.context, kMostOthers, false, language, all.context);
  for (const Message& remark : verdict.remarks)
    all.remarks.push_back(statement_of(remark, language));
  for (const Message& advice : verdict.advice)
    all.advice.push_back({capitalized(job::render(advice, language)), advice});
  if (verdict.slow)
    all.advice.push_back({job::render(verdict.slow->advice, language), verdict.slow->advice});
  return all;
}

std::string title_of(const Verdict& verdict, Language language) {
  const auto word = [](const char* group, std::string_view name) {
    return job::nested({std::string(group).append(".").append(name)});
  };
  const bool has_ended_in_part = std::ranges::any_of(
      verdict.causes, [](const job::Finding& f) { return f.kind_class() == job::KindClass::end; });
  return job::render({"title.verdict",
                      {{"outcome", word("outcome", name_of(verdict.outcome))},
                       {"slow", verdict.slow ? word("outcome", "slow") : std::vector<Message>()},
                       {"confidence", word("confidence", name_of(verdict.confidence))},
                       {"state", verdict.state == State::running
                                     ? word("state", has_ended_in_part ? "rest-running" : "running")
                                     : std::vector<Message>()}}},
                     language);
}

}  // namespace sonde::verdict
