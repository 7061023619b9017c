#pragma once

#include <span>
#include <string>

#include "symbols/answer.h"

namespace sonde::symbols {

// The output of GNU addr2line, by its flags.
struct Addr2lineFormat {
  bool addresses = false;
  bool functions = false;
  bool inlines = false;
  bool demangle = false;
  bool pretty = false;
  bool base_names = false;
  int address_digits = 16;
  uint64_t section_start = 0;  // Addresses are shown relative to it.

  std::string print(std::span<const uint64_t> asked, std::span<const Answer> answers) const;
};

}  // namespace sonde::symbols
