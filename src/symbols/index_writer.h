#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/answer.h"
#include "symbols/index_format.h"
#include "symbols/symbol_table.h"

namespace sonde::symbols {

// Encodes answers in the layout of index_format.h.
class IndexWriter {
 public:
  IndexWriter();

  void add(const dwarf::UnitAnswers& unit);
  void add(const SymbolTable& symbols);

  // The file's content. Throws Error if a table has outgrown its 32-bit offsets.
  std::string finish(const std::string& build_id, Detail detail);

 private:
  struct SiteHash {
    size_t operator()(const index_format::Site& site) const {
      return std::hash<std::string_view>()(as_text(bytes_of(site)));
    }
  };

  uint32_t intern(std::string_view text);
  uint32_t add_scope(const dwarf::UnitAnswers& unit, uint32_t index);
  uint32_t add_site(const dwarf::UnitAnswers::Scope& scope);
  void add_row(const dwarf::UnitAnswers::Row& row, uint32_t scope);

  std::array<std::string, index_format::kTableCount> tables_;
  std::vector<index_format::Block> blocks_;
  index_format::RowState state_;
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, uint32_t> strings_;
  std::unordered_map<index_format::Site, uint32_t, SiteHash> sites_;

  // For the unit being added: its strings by address, and its scopes' offsets.
  std::unordered_map<const char*, uint32_t> unit_strings_;
  std::vector<uint32_t> unit_scopes_;
};

}  // namespace sonde::symbols
