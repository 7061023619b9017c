// What the user types into a search field.
#pragma once

#include <re2/re2.h>

#include "base/error.h"

namespace sonde::serve {

// A name such as step(int) is a regular expression too. So a pattern is taken as it stands if
// anything has that text, and as an expression only otherwise.
class SearchPattern {
 public:
  enum Reading : uint8_t { literal, expression };

  explicit SearchPattern(const std::string& text) : expression_(text, RE2::Quiet) {}

  bool is_in(std::string_view text, Reading reading) const {
    return reading == literal
               ? text.find(expression_.pattern()) != text.npos
               : expression_.ok() && RE2::PartialMatch({text.data(), text.size()}, expression_);
  }

  // For when nothing has matched. Throws Error if that may be for a mistake in it.
  void check() const {
    if (!expression_.ok())
      fail("nothing has this text, and it is no regular expression: {}", expression_.error());
  }

 private:
  RE2 expression_;
};

}  // namespace sonde::serve
