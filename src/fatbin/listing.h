// hgobjdump's views of a file, in its layout.
#pragma once

#include "fatbin/disassembly.h"

namespace sonde::fatbin {

struct ListingOptions {
  bool kernels = false;
  bool all_functions = false;
  bool bitcode = false;
  bool ptx = false;
  bool ptx_text = false;
  bool sections = false;
  bool instructions = false;
  std::string function;   // Only its instructions.
  std::string resources;  // A function's name, or "all".
  DisassemblyOptions style;

  // Each is an image's index, or 0 for all.
  std::optional<size_t> symbols;
  std::optional<size_t> extract_elf;
  std::optional<size_t> extract_bitcode;
  std::optional<size_t> extract_ptx;

  bool is_empty() const;
};

// Prints as it goes, and extracts into the current folder. Failures add to the binary's errors.
void print_listing(Binary& binary, const Images& images, const ListingOptions& options,
                   Warnings& warnings);

}  // namespace sonde::fatbin
