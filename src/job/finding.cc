#include "job/finding.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/file.h"
#include "job/catalogue.h"

namespace sonde::job {
namespace {

struct KindRow {
  std::string_view name;
  KindClass kind_class;
};

constexpr KindRow kKindRows[] = {
#define KIND(name, kind_class) {#name, KindClass::kind_class},
#include "job/kinds.def"
#undef KIND
};

void append(std::string& text, const std::vector<Argument>& arguments);

void append(std::string& text, int64_t number) { text += std::to_string(number); }
void append(std::string& text, const std::string& more) { text += more; }
void append(std::string& text, const RankSet& ranks) { text += ranks.text(); }

void append(std::string& text, const std::vector<Message>& messages) {
  for (const Message& message : messages) append(text += message.key, message.arguments);
}

void append(std::string& text, const std::vector<Argument>& arguments) {
  for (const Argument& argument : arguments)
    std::visit([&](const auto& value) { append(text += '\0', value); }, argument.value);
}

std::string number_or_nothing(std::optional<int64_t> number) {
  return number ? std::to_string(*number) : "";
}

const char* subject_key(const Subject& subject) {
  if (subject.device) return "subject.device";
  if (!subject.ranks.empty()) return subject.is_helper ? "subject.helper" : "subject.ranks";
  if (subject.processes > 1) return "subject.processes";
  if (!subject.program.empty()) return "subject.program";
  return subject.pid ? "subject.process" : "subject.job";
}

}  // namespace

KindClass class_of(Kind kind) { return kKindRows[static_cast<size_t>(kind)].kind_class; }

std::string kind_name(Kind kind) {
  std::string name(kKindRows[static_cast<size_t>(kind)].name);
  std::ranges::replace(name, '_', '-');
  return name;
}

std::vector<Kind> all_kinds() {
  std::vector<Kind> kinds;
  for (size_t i = 0; i < std::size(kKindRows); ++i) kinds.push_back(static_cast<Kind>(i));
  return kinds;
}

std::string likeness(const Finding& finding) {
  const Subject& subject = finding.subject;
  std::string text = fmt::format("{} {:d} {:d} {}", static_cast<int>(finding.kind),
                                 subject.is_helper, subject.ranks.empty(), finding.signature);
  if (subject.device) text += fmt::format(" {} {}", subject.host, *subject.device);
  if (subject.ranks.empty()) text += subject.program;
  if (!finding.signature.empty()) return text;
  text += fmt::format(" {} {}:{}", finding.site.function, finding.site.file, finding.site.line);
  append(text, finding.arguments);
  append(text, finding.waits_for.ranks);
  return text;
}

Message site_message(const Site& site) {
  if (!site.is_known()) return {};
  const std::string line =
      site.line == 0 ? "" : fmt::format("{}:{}", base_name(site.file), site.line);
  return {
      site.function.empty() ? "site.line" : "site.function",
      {{"function", site.function}, {"line", line}, {"path", site.file}, {"number", site.line}}};
}

Message subject_message(const Subject& subject) {
  return {subject_key(subject),
          {{"count", subject.processes},
           {"ranks", subject.ranks},
           {"host", subject.host},
           {"pid", number_or_nothing(subject.pid)},
           {"program", subject.program},
           {"device", number_or_nothing(subject.device)}}};
}

Message predicate_message(const Finding& finding) {
  const Subject& subject = finding.subject;
  const int64_t seconds = (finding.when.duration_ns() + 500'000'000) / 1'000'000'000;
  const int64_t count = subject.ranks.empty() ? subject.processes : subject.ranks.size();
  Message message{"finding." + kind_name(finding.kind), finding.arguments};
  message.arguments.insert(message.arguments.end(),
                           {{"count", count},
                            {"site", nested(site_message(finding.site))},
                            {"callee", finding.site.callee},
                            {"awaited", finding.waits_for.ranks},
                            {"seconds", seconds >= 2 ? std::to_string(seconds) : ""}});
  return message;
}

Message sentence_message(const Finding& finding) {
  if (has_own_sentence(finding.kind)) return predicate_message(finding);
  return {"sentence",
          {{"subject", nested(subject_message(finding.subject))},
           {"predicate", nested(predicate_message(finding))}}};
}

Message advice_message(const Finding& finding) {
  // What has run out says more than how the process took it.
  for (const std::string_view name : {"disk", "memory"}) {
    if (finding.has_message(name))
      return {finding.argument<std::vector<Message>>(name)->front().key + ".advice"};
  }
  if (finding.has_message("explanation") &&
      finding.argument<std::vector<Message>>("explanation")->front().key == "abort.heap")
    return {"damaged-heap"};
  Message message = predicate_message(finding);
  message.key += ".advice";
  return has_message(message.key) ? message : Message();
}

}  // namespace sonde::job
