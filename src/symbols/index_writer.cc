#include "symbols/index_writer.h"

#include <algorithm>

#include "base/compression.h"
#include "base/error.h"

namespace sonde::symbols {

using namespace index_format;

namespace {

void put_uleb(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

void put_sleb(std::string& out, int64_t value) {
  for (; value < -64 || value > 63; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value & 0x7f);
}

template <typename Record>
void put(std::string& out, const Record& record) {
  out += as_text(bytes_of(record));
}

}  // namespace

IndexWriter::IndexWriter() {
  tables_[kStrings] += '\0';
  tables_[kScopes] += '\0';
}

uint32_t IndexWriter::intern(std::string_view text) {
  if (text.empty()) return 0;
  uint32_t& offset = unit_strings_[text.data()];
  if (offset != 0) return offset;
  auto found = strings_.find(text);
  if (found == strings_.end()) {
    found = strings_.emplace(texts_.emplace_back(text), tables_[kStrings].size()).first;
    tables_[kStrings].append(text) += '\0';
  }
  offset = found->second;
  return offset;
}

uint32_t IndexWriter::add_site(const dwarf::UnitAnswers::Scope& scope) {
  const Site site{intern(scope.function.name),
                  intern(scope.function.linkage_name),
                  intern(scope.call.file),
                  scope.call.line,
                  scope.call.column,
                  scope.call.discriminator,
                  static_cast<uint32_t>(scope.function.language)};
  const auto [found, is_new] = sites_.try_emplace(site, sites_.size());
  if (is_new) put(tables_[kSites], site);
  return found->second;
}

// Scopes are written when a row first needs them, which leaves out those of duplicate code.
uint32_t IndexWriter::add_scope(const dwarf::UnitAnswers& unit, uint32_t index) {
  if (index == dwarf::kNoScope) return 0;
  if (unit_scopes_[index] == 0) {
    const uint32_t parent = add_scope(unit, unit.scopes[index].parent);
    std::string& out = tables_[kScopes];
    unit_scopes_[index] = out.size();
    put_uleb(out, parent == 0 ? 0 : out.size() - parent);
    put_uleb(out, add_site(unit.scopes[index]));
  }
  return unit_scopes_[index];
}

void IndexWriter::add_row(const dwarf::UnitAnswers::Row& row, uint32_t scope) {
  std::string& out = tables_[kRows];
  // Another unit's code may lie in a gap, so a gap ends the block.
  if (blocks_.empty() || blocks_.back().row_count == kRowsPerBlock || row.begin != state_.end) {
    blocks_.push_back({row.begin, static_cast<uint32_t>(out.size())});
    state_ = {};
  }
  ++blocks_.back().row_count;
  const RowState next{row.end, intern(row.place.file), row.place.line, scope};
  const unsigned flags = (next.file != state_.file ? kHasFile : 0) |
                         (next.scope != state_.scope ? kHasScope : 0) |
                         (row.place.discriminator != 0 ? kHasDiscriminator : 0);
  put_uleb(out, (row.end - row.begin) << kFlagBits | flags);
  put_sleb(out, int64_t{next.line} - state_.line);
  put_uleb(out, row.place.column);
  if ((flags & kHasFile) != 0) put_uleb(out, next.file);
  if ((flags & kHasScope) != 0) put_sleb(out, int64_t{next.scope} - state_.scope);
  if ((flags & kHasDiscriminator) != 0) put_uleb(out, row.place.discriminator);
  state_ = next;
}

void IndexWriter::add(const dwarf::UnitAnswers& unit) {
  unit_scopes_.assign(unit.scopes.size(), 0);
  for (const auto& row : unit.rows) add_row(row, add_scope(unit, row.scope));
  unit_strings_ = {};
}

void IndexWriter::add(const SymbolTable& symbols) {
  for (const IntervalMap::Interval& piece : symbols.map().pieces()) {
    const SymbolTable::Entry& entry = symbols.entries()[piece.value];
    put(tables_[kSymbols],
        SymbolRecord{piece.begin, static_cast<uint32_t>(piece.size()),
                     static_cast<uint32_t>(piece.begin - entry.range.begin), intern(entry.name)});
  }
  unit_strings_ = {};
}

std::string IndexWriter::finish(const std::string& build_id, Detail detail) {
  std::ranges::sort(blocks_, {}, &Block::address);
  for (const Block& block : blocks_) put(tables_[kBlocks], block);
  Header header;
  header.detail = static_cast<uint32_t>(detail);
  header.build_id = intern(build_id);
  for (size_t i = 0; i < kTableCount; ++i) {
    if (tables_[i].size() > UINT32_MAX) fail("the index would pass its limit of 4 GiB a table");
    header.sizes[i] = tables_[i].size();
  }
  std::string content;
  put(content, header);
  for (const std::string& table : tables_) content += table;
  header.crc = crc32(as_bytes(content).subspan(offsetof(Header, detail)));
  return std::move(content.replace(0, sizeof header, as_text(bytes_of(header))));
}

}  // namespace sonde::symbols
