// The arguments and locals of a native frame.
#pragma once

#include <string>

#include "dwarf/variables/frame.h"

namespace sonde::symbols {

struct Variable {
  enum Kind : uint8_t { local, argument, attribute };  // The last is Python's: "self.step".

  std::string name;
  std::string type;
  std::optional<std::string> value;  // Absent if it is optimized out.
  Kind kind = local;
  uint32_t declared_line = 0;  // Of a local of C or C++, which holds anything up to there.
};

// Those of frame.scopes[level]: its arguments, and then its locals from the innermost block out.
// Damaged debug information costs the variables that it touches.
std::vector<Variable> variables_of(const dwarf::Frame& frame, size_t level);

// A local, a member of `this`, or a global or a module's variable. Members may follow, as in
// "cell->next.mass": the result is named after as much of that as leads anywhere.
std::optional<Variable> variable_named(const dwarf::Frame& frame, size_t level,
                                       std::string_view path);

}  // namespace sonde::symbols
