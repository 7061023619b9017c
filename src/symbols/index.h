#pragma once

#include <optional>
#include <string>

#include "base/file.h"
#include "symbols/answer.h"
#include "symbols/index_format.h"

namespace sonde::symbols {

// Where the cache keeps the index of a build-id; empty if the user has no cache folder.
std::string index_path(const std::string& build_id);

// A mapped index. Thread-safe.
class Index {
 public:
  // Absent if it is damaged, of another version or for another build-id.
  static std::optional<Index> parse(Blob content, const std::string& build_id);
  static std::optional<Index> from_cache(const std::string& build_id);

  Detail detail() const { return detail_; }
  Answer lookup(uint64_t address) const;

 private:
  template <typename Record>
  std::optional<Record> last_at_or_below(index_format::Table table, uint64_t address) const;
  std::string_view string(uint64_t offset) const;
  dwarf::InlineChain find_chain(uint64_t address) const;
  dwarf::InlineChain expand(dwarf::Place place, uint64_t scope) const;

  Blob content_;
  Detail detail_ = Detail::none;
  std::array<Bytes, index_format::kTableCount> tables_;
};

}  // namespace sonde::symbols
