#include "symbols/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <stdexcept>

namespace sonde::symbols {
namespace {

// The demangler keeps its work on the stack, and a short name can expand exponentially.
constexpr size_t kLongestMangled = 16384;
constexpr size_t kLongestDemangled = size_t{1} << 18;
constexpr std::string_view kFortranModule = "_MOD_";

void append(const char* text, size_t size, void* result) {
  auto& out = *static_cast<std::string*>(result);
  if (out.size() + size > kLongestDemangled) throw std::length_error("demangled name");
  out.append(text, size);
}

bool is_fortran(std::string_view symbol) {
  return symbol.starts_with("__") && symbol.find(kFortranModule, 3) != std::string_view::npos;
}

}  // namespace

bool is_mangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R") || is_fortran(symbol);
}

std::string demangle(std::string_view name) {
  std::string mangled(name);
  if (!is_mangled(name) || name.size() > kLongestMangled) return mangled;
  constexpr int kOptions = DMGL_PARAMS | DMGL_ANSI;
  std::string plain;
  try {
    // Rust comes first, because its older names are also valid C++ ones.
    if (rust_demangle_callback(mangled.c_str(), kOptions, append, &plain) != 0) return plain;
    plain.clear();
    if (cplus_demangle_v3_callback(mangled.c_str(), kOptions | DMGL_NO_RECURSE_LIMIT, append,
                                   &plain) != 0) {
      return plain;
    }
    return mangled;
  } catch (const std::length_error&) {
    return mangled;
  }
}

std::string_view without_version(std::string_view symbol) {
  return symbol.substr(0, symbol.find('@', 1));
}

std::string source_name(std::string_view symbol) {
  symbol = without_version(symbol);
  for (const char* clone : {".cold", ".isra.", ".part.", ".constprop.", ".lto_priv.", ".llvm.",
                            ".localalias", ".__uniq."}) {
    symbol = symbol.substr(0, symbol.find(clone, 1));
  }
  if (!is_fortran(symbol)) return demangle(symbol);
  const size_t mark = symbol.find(kFortranModule, 3);
  return std::string(symbol.substr(2, mark - 2)).append("::").append(symbol.substr(mark + 5));
}

std::string_view without_parameters(std::string_view name) {
  int depth = 0;
  for (size_t i = 0; i < name.size(); ++i) {
    const std::string_view rest = name.substr(i);
    if (name.substr(0, i).ends_with("operator") && !rest.starts_with('(')) {
      i = std::min(name.find_first_not_of("<>=-", i + 1), name.size()) - 1;
    } else if (rest[0] == '<' || rest[0] == '{') {
      ++depth;
    } else if (rest[0] == '>' || rest[0] == '}') {
      --depth;
    } else if (rest[0] == '(' && depth <= 0 && i > 0 && !rest.starts_with("(anonymous ") &&
               !(rest.starts_with("()") && name.substr(0, i).ends_with("operator"))) {
      return name.substr(0, i);
    }
  }
  return name;
}

}  // namespace sonde::symbols
