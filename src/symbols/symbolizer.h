// From link-time addresses of one module to functions, lines and inline chains.
#pragma once

#include <memory>
#include <optional>

#include "symbols/index.h"
#include "symbols/search.h"
#include "symbols/symbol_table.h"

namespace sonde::dwarf {
class Die;
class Reader;
}  // namespace sonde::dwarf

namespace sonde::symbols {

// Uses the best of the saved names, the cached index, the binary and its debug file. Calls must not
// overlap.
class Symbolizer {
 public:
  enum class Cache : uint8_t { use, ignore };

  // `binary` may be null if the build-id is known: its debug file or index then serves alone.
  // Without either, its `fingerprint` may still find saved names.
  Symbolizer(elf::ImagePtr binary, std::string build_id, SearchPaths paths, Warnings& warnings,
             Cache cache = Cache::use, uint64_t fingerprint = 0);
  ~Symbolizer();

  Detail detail() const { return std::max(detail_of_files(), saved_.detail); }
  // Of the binary; 0 if that is not known.
  int64_t modified_s() const;
  const elf::ImagePtr& binary() const { return binary_; }

  // Spreads the work over all cores, so pass many addresses at once.
  std::vector<Answer> lookup(std::span<const uint64_t> addresses);

  // The debug information's entries for an address, from the files; empty if there are none.
  std::vector<dwarf::Die> scopes_at(uint64_t address);

  // From the files, whether or not an index serves lookups.
  const SymbolTable& symbols();

  // The content of an index of the files.
  std::string make_index();

 private:
  Detail detail_of_files() const { return index_ ? index_->detail() : detail_; }
  std::vector<Answer> lookup_in_files(std::span<const uint64_t> addresses);
  void find_files();
  std::vector<SymbolTable::Source> symbol_sources() const;
  dwarf::Reader* reader(std::span<const uint64_t> first_addresses = {});

  elf::ImagePtr binary_;
  std::string build_id_;
  SearchPaths paths_;
  Warnings& warnings_;
  std::optional<Index> index_;
  std::string key_;
  NameStore::Module saved_;

  bool files_found_ = false;
  Detail detail_ = Detail::none;
  elf::ImagePtr debug_file_;  // May be the binary itself.
  std::optional<SymbolTable> symbols_;
  std::optional<CompanionSearch> companions_;
  std::unique_ptr<dwarf::Reader> reader_;
};

}  // namespace sonde::symbols
