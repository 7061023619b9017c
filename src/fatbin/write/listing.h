// hgobjdump's views of a file, in its layout.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "fatbin/write/disassembly.h"

namespace sonde::fatbin {

struct ListingOptions {
  bool kernels = false;
  bool all_functions = false;
  bool bitcode = false;
  bool ptx = false;
  bool ptx_text = false;
  bool sections = false;
  bool instructions = false;
  // Only these functions' instructions, by name or by index in the symbol table.
  std::vector<std::string> functions;
  std::optional<int64_t> function_index;
  std::string resources;          // A function's name, or "all".
  bool chosen_resources = false;  // Those of the functions above.
  DisassemblyOptions style;

  // Each is an image's index, or 0 for all.
  std::optional<size_t> symbols;
  std::optional<size_t> extract_elf;
  std::optional<size_t> extract_bitcode;
  std::optional<size_t> extract_ptx;

  bool chooses_functions() const { return !functions.empty() || function_index; }
  bool is_empty() const;
};

// Lists one binary after another.
class Listings {
 public:
  Listings(const ListingOptions& options, Warnings& warnings)
      : options_(options), warnings_(warnings) {}

  // Prints as it goes, and extracts into the current folder. Failures add to the binary's errors.
  void print(Binary& binary, const Images& images);

  // What the options ask for and no binary since the last call had, such as "function gemm".
  std::vector<std::string> take_missing();

 private:
  class Lister;

  void note_found(std::string what);

  const ListingOptions& options_;
  Warnings& warnings_;
  std::mutex mutex_;
  std::set<std::string> found_;
  std::map<std::string, std::vector<std::string>> paths_by_name_;  // Of those extracted from.
};

}  // namespace sonde::fatbin
