// The words of a sentence that a page can link: ranks, and lines of source.
#pragma once

#include "verdict/write/sentences.h"

namespace sonde::verdict {

struct Link {
  std::string text;  // As the sentence has it, unless it starts the sentence or was left out.
  RankSet ranks;
  job::Source source;
};

// Only what sonde itself has put in. A rank inside a quoted message may be one of any group.
std::vector<Link> links_of(const Message& message, Language language);

}  // namespace sonde::verdict
