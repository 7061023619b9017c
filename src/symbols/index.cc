#include "symbols/index.h"

#include "base/compression.h"
#include "base/error.h"
#include "base/text.h"

namespace sonde::symbols {

using namespace index_format;

std::string index_path(const std::string& build_id) {
  const std::string folder = cache_folder("index");
  return folder.empty() ? "" : join_path(folder, build_id);
}

std::optional<Index> Index::parse(Blob content, const std::string& build_id) {
  Cursor cursor(content.bytes);
  const auto header = cursor.read<Header>();
  Index index;
  for (size_t i = 0; i < kTableCount; ++i) index.tables_[i] = cursor.bytes(header.sizes[i]);
  if (!cursor.ok() || header.magic != kMagic || header.version != kVersion ||
      header.detail > static_cast<uint32_t>(Detail::lines) ||
      index.string(header.build_id) != build_id ||
      header.crc != crc32(content.bytes.subspan(offsetof(Header, detail)))) {
    return std::nullopt;
  }
  index.detail_ = static_cast<Detail>(header.detail);
  index.content_ = std::move(content);
  return index;
}

std::optional<Index> Index::from_cache(const std::string& build_id) {
  try {
    if (build_id.empty() || !is_regular_file(index_path(build_id))) return std::nullopt;
    return parse(map_file(index_path(build_id)), build_id);
  } catch (const Error&) {
    return std::nullopt;
  }
}

template <typename Record>
std::optional<Record> Index::last_at_or_below(Table table, uint64_t address) const {
  const auto record = [&](uint32_t i) {
    return Cursor(tables_[table], i * sizeof(Record)).template read<Record>();
  };
  uint32_t low = 0;
  for (uint32_t high = tables_[table].size() / sizeof(Record); low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    if (record(middle).address <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low == 0 ? std::nullopt : std::optional(record(low - 1));
}

std::string_view Index::string(uint64_t offset) const {
  return Cursor(tables_[kStrings], offset).string();
}

Answer Index::lookup(uint64_t address) const {
  Answer answer{find_chain(address)};
  const auto symbol = last_at_or_below<SymbolRecord>(kSymbols, address);
  if (symbol && address - symbol->address < symbol->size) {
    answer.symbol = string(symbol->name);
    answer.symbol_offset = address - symbol->address + symbol->offset;
  }
  return answer;
}

dwarf::InlineChain Index::find_chain(uint64_t address) const {
  const auto block = last_at_or_below<Block>(kBlocks, address);
  if (!block) return {};
  Cursor cursor(tables_[kRows], block->offset);
  RowState state{block->address};
  for (uint32_t row = 0; row < std::min(block->row_count, kRowsPerBlock); ++row) {
    const uint64_t head = cursor.uleb();
    state.line += static_cast<uint32_t>(cursor.sleb());
    const auto column = static_cast<uint32_t>(cursor.uleb());
    if ((head & kHasFile) != 0) state.file = cursor.uleb();
    if ((head & kHasScope) != 0) state.scope += static_cast<uint32_t>(cursor.sleb());
    const uint32_t discriminator = (head & kHasDiscriminator) != 0 ? cursor.uleb() : 0;
    state.end += head >> kFlagBits;
    if (address < state.end) {
      return expand({string(state.file), state.line, column, discriminator}, state.scope);
    }
  }
  return {};
}

dwarf::InlineChain Index::expand(dwarf::Place place, uint64_t scope) const {
  if (scope == 0) return {{{}, place}};
  dwarf::InlineChain chain;
  for (uint64_t distance = 0; scope > distance;) {
    scope -= distance;
    Cursor cursor(tables_[kScopes], scope);
    distance = cursor.uleb();
    const auto site = Cursor(tables_[kSites], cursor.uleb() * sizeof(Site)).read<Site>();
    const auto language = static_cast<dwarf::Language>(site.language);
    chain.push_back({{string(site.name), string(site.linkage_name), language}, place});
    place = {string(site.file), site.line, site.column, site.discriminator};
    if (distance == 0) break;
  }
  return chain;
}

}  // namespace sonde::symbols
