// The variables that a statement of the source names.
#pragma once

#include <string>
#include <vector>

namespace sonde::stacks {

struct Statement {
  // In their order, each once, and with the members that follow them, as in "cell->next.mass".
  std::vector<std::string> names;
  bool is_loop = false;
};

// `line` counts from 1. Fortran's names are given in lower case.
Statement parse_statement(std::string_view source, size_t line, std::string_view language);

}  // namespace sonde::stacks
