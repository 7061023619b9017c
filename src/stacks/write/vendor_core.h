// `asys analyze -r=coredump`: a core dump in, a stackcore file out.
#pragma once

#include "stacks/write/vendor_batch.h"

namespace sonde::stacks {

struct VendorCore {
  std::string executable;
  std::string core;
  std::string output;
  bool symbols = false;   // Functions and lines instead of modules.
  int64_t registers = 0;  // 1: for each thread; 2: for each frame.
};

// Throws Error.
VendorResult write_stackcore(const VendorCore& request, Resolver& resolver, Warnings& warnings);

}  // namespace sonde::stacks
