// `asys analyze -r=stackcore` and `-r=coretrace`: dumps in, resolved copies out.
#pragma once

#include "stacks/resolve/resolver.h"

namespace sonde::stacks {

struct VendorBatch {
  std::string mode;  // In a folder, only files whose names start with it are read.
  std::string file;
  std::string folder;
  std::string output;
  bool full_paths = false;
};

struct VendorResult {
  std::string folder;  // Empty if nothing was written.
  size_t written = 0;
  std::vector<std::string> errors;
};

// One file's error does not stop the others.
VendorResult rewrite_dumps(const VendorBatch& batch, Resolver& resolver, Warnings& warnings);

// Creates and returns <parent>/asys_output_<timestamp>.
std::string make_vendor_folder(const std::string& parent);

}  // namespace sonde::stacks
