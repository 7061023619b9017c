#include "verdict/write/sentences.h"

#include <utility>

namespace sonde::verdict {
namespace {

using job::capitalized;

void add_sentences(std::span<const Finding> findings, size_t most, bool with_hosts,
                   Language language, std::vector<std::string>& sentences) {
  std::string last_host;
  for (Finding finding : findings.first(std::min(findings.size(), most))) {
    const bool is_repeat = std::exchange(last_host, finding.subject.host) == finding.subject.host;
    if ((!with_hosts || is_repeat) && !finding.subject.device) finding.subject.host.clear();
    sentences.push_back(sentence(finding, language));
  }
  if (findings.size() > most)
    sentences.push_back(
        sentence({"more", {{"count", static_cast<int64_t>(findings.size() - most)}}}, language));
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
  if (!verdict.headline.key.empty()) all.summary.push_back(sentence(verdict.headline, language));
  add_sentences(verdict.causes, kMostCauses, true, language, all.summary);
  for (const Message& message : verdict.slow ? verdict.slow->sentences : std::vector<Message>())
    all.summary.push_back(sentence(message, language));
  add_sentences(verdict.victims, kMostOthers, false, language, all.victims);
  add_sentences(verdict.context, kMostOthers, false, language, all.context);
  for (const Message& remark : verdict.remarks) all.remarks.push_back(sentence(remark, language));
  for (const Message& advice : verdict.advice)
    all.advice.push_back(capitalized(job::render(advice, language)));
  if (verdict.slow) all.advice.push_back(job::render(verdict.slow->advice, language));
  return all;
}

}  // namespace sonde::verdict
