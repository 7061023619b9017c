// What the user types into a search field.
#pragma once

#include <re2/re2.h>

#include "base/error.h"

namespace sonde::serve {

// It matches as it stands or as a regular expression, since a name such as step(int) is both.
class SearchPattern {
 public:
  explicit SearchPattern(const std::string& text) : expression_(text, RE2::Quiet) {}

  bool is_in(std::string_view text) const {
    return text.find(expression_.pattern()) != text.npos ||
           (expression_.ok() && RE2::PartialMatch({text.data(), text.size()}, expression_));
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
