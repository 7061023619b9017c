// Each parser, behind one signature for the property tests and for libFuzzer. A parser may throw
// Error; anything else that goes wrong, including a broken invariant, is a bug.
#pragma once

#include <span>

#include "base/cursor.h"

namespace sonde::test {

struct Parser {
  std::string_view name;
  void (*feed)(Bytes input);
};

std::span<const Parser> parsers();

}  // namespace sonde::test
