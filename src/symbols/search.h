// Where binaries and their debug files are looked for.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "dwarf/companions.h"
#include "elf/image.h"
#include "symbols/name_store.h"

namespace sonde::symbols {

struct SearchPaths {
  std::vector<std::string> directories;  // --symbol_path
  std::string sysroot;                   // --sysroot
  std::shared_ptr<NameStore> names;      // May be null.
  std::pair<std::string, std::string>
      held;  // A file's path, and where it still is if it has been replaced.

  // Paths that may hold the file which a dump calls `path`, best first: in each directory, the
  // whole path and then ever shorter tails of it; last, the path itself under the sysroot.
  std::vector<std::string> candidates(std::string_view path) const;

  // Paths in .build-id trees. `suffix` is ".debug" for a debug file and "" for a binary.
  std::vector<std::string> by_build_id(const std::string& id, const char* suffix) const;
};

// Null if there is no file at `path`; null with a warning if it cannot be read as ELF.
elf::ImagePtr open_if_present(const std::string& path, Warnings& warnings);

// What a process recorded of a module.
struct Identity {
  std::string path;
  std::string build_id;
  uint64_t fingerprint = 0;
  Blob image;  // If it was in no file.
};

// Its key in a NameStore; empty if nothing identifies it.
std::string name_key(const std::string& build_id, uint64_t fingerprint);

// That very binary; or null, with a warning unless its names are saved.
elf::ImagePtr find_binary(const Identity& identity, const SearchPaths& paths, Warnings& warnings);

// The debug file for a binary, a build-id or both, checked to belong to it; or null.
elf::ImagePtr find_debug_file(const elf::Image* binary, const std::string& build_id,
                              const SearchPaths& paths, Warnings& warnings);

// Looks for dwz, .dwo and .dwp files where the DWARF says, beside the module's files, and in the
// search paths.
class CompanionSearch : public dwarf::Companions {
 public:
  // `files` are the paths of the debug file and then of the binary.
  CompanionSearch(std::vector<std::string> files, SearchPaths paths, Warnings& warnings)
      : files_(std::move(files)), paths_(std::move(paths)), warnings_(warnings) {}

  elf::ImagePtr supplement(const dwarf::SupplementLink& link) override;
  std::vector<std::string> package_paths() override;
  std::vector<std::string> split_paths(std::string_view directory, std::string_view name) override;

 private:
  std::vector<std::string> files_;
  SearchPaths paths_;
  Warnings& warnings_;
};

}  // namespace sonde::symbols
