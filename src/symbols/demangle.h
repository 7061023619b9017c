#pragma once

#include <string>
#include <string_view>

namespace sonde::symbols {

// Demangles C++ and Rust names as GNU's tools do. Anything else comes back unchanged.
std::string demangle(std::string_view name);

// "memcpy" for "memcpy@GLIBC_2.14".
std::string_view without_version(std::string_view symbol);

// The name that a symbol has in the source: also without the suffix of a compiler's clone
// (".cold", ".isra.0") or a symbol version, and with Fortran's "__m_MOD_f" as "m::f".
std::string source_name(std::string_view symbol);

// Whether source_name() would find more in it than a plain identifier.
bool is_mangled(std::string_view symbol);

// A demangled name up to its parameters. Those of a lambda or a template's argument are not them.
std::string_view without_parameters(std::string_view name);

}  // namespace sonde::symbols
