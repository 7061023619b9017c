// A verdict in words, which the text, the JSON and the viewer share.
#pragma once

#include "job/catalogue.h"
#include "verdict/verdict.h"

namespace sonde::verdict {

using job::Language;

std::string sentence(const Finding& finding, Language language);
std::string sentence(const Message& message, Language language);

// One sentence. It points into the verdict.
struct Statement {
  std::string text;
  Message message;
  const Finding* finding = nullptr;  // If it tells of one.
};

struct Sentences {
  std::vector<Statement> summary;  // The headline and the first causes.
  std::vector<Statement> victims;
  std::vector<Statement> remarks;
  std::vector<Statement> context;
  std::vector<Statement> advice;
};

Sentences sentences_of(const Verdict& verdict, Language language);

// "Verdict: hang (certain)".
std::string title_of(const Verdict& verdict, Language language);

}  // namespace sonde::verdict
