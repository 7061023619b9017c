// A verdict in words, which the text, the JSON and the viewer share.
#pragma once

#include "job/catalogue.h"
#include "verdict/verdict.h"

namespace sonde::verdict {

using job::Language;

std::string sentence(const Finding& finding, Language language);
std::string sentence(const Message& message, Language language);

struct Sentences {
  std::vector<std::string> summary;  // The headline and the first causes.
  std::vector<std::string> victims;
  std::vector<std::string> remarks;
  std::vector<std::string> context;
  std::vector<std::string> advice;
};

Sentences sentences_of(const Verdict& verdict, Language language);

}  // namespace sonde::verdict
