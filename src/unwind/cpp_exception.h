// Finds the C++ exception that a thread is handling, or that nothing caught, without a call into
// the C++ runtime. It knows the headers of libstdc++ and libc++abi.
#pragma once

#include "unwind/unwinder.h"

namespace sonde::unwind {

struct CppException {
  std::string_view type;  // Mangled; empty if there is none.
  std::string_view message;
};

// From the registers and words of the innermost frames.
CppException find_cpp_exception(AddressSpace& space, const Machine& machine, Unwinder unwinder);

}  // namespace sonde::unwind
