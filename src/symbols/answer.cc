#include "symbols/answer.h"

#include "symbols/demangle.h"

namespace sonde::symbols {

std::string_view Answer::linker_name(size_t i) const {
  if (i + 1 == depth() && !symbol.empty()) return symbol;
  const dwarf::Function function = level(i).function;
  return function.linkage_name.empty() ? function.name : function.linkage_name;
}

std::string Answer::display_name(size_t i) const {
  const dwarf::Function function = level(i).function;
  if (is_mangled(function.linkage_name)) return source_name(function.linkage_name);
  // GCC gives no linkage name to local C++ functions, but their symbols have the full one.
  const std::string_view linked = linker_name(i);
  return function.name.empty() || is_mangled(linked) ? source_name(linked)
                                                     : std::string(function.name);
}

}  // namespace sonde::symbols
