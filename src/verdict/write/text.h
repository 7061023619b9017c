#pragma once

#include "base/terminal.h"
#include "verdict/run.h"
#include "verdict/write/sentences.h"

namespace sonde::verdict {

struct TextOptions {
  Style style;
  Language language = Language::english;
  size_t width = 100;
  bool with_evidence = false;  // The other findings, above the rest.
  std::string more;            // The operands for the command that shows more; empty for no hint.
  std::string sysroot;
};

// The culprit's stack, cut to what matters, and then the verdict.
std::string verdict_text(const Run& run, const Verdict& verdict, const TextOptions& options);

}  // namespace sonde::verdict
