#include "symbols/symbol_table.h"

#include <algorithm>
#include <tuple>

namespace sonde::symbols {
namespace {

bool names_code(const elf::Image& image, const elf::Symbol& symbol) {
  if (symbol.section == 0 || symbol.name.empty()) return false;
  if (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC) return true;
  // "$x" and the like mark code on ARM and RISC-V; ".L" labels are the assembler's own.
  return symbol.type == STT_NOTYPE && image.sections()[symbol.section].is_code() &&
         !symbol.name.starts_with('$') && !symbol.name.starts_with(".L");
}

// A library exports one function under several names; the plainest is the one that people call.
auto plainness(const elf::Symbol& symbol) {
  const size_t underscores = symbol.name.find_first_not_of('_');
  return std::tuple(~underscores, symbol.binding == STB_GLOBAL, ~symbol.name.size());
}

}  // namespace

SymbolTable::SymbolTable(std::vector<Source> sources) : sources_(std::move(sources)) {
  for (const auto& [image, table] : sources_) {
    std::vector<elf::Symbol> symbols = image->symbols(*table);
    std::erase_if(symbols, [&file = *image](const auto& s) { return !names_code(file, s); });
    if (table->type == SHT_DYNSYM) std::ranges::stable_sort(symbols, {}, plainness);
    for (const elf::Symbol& symbol : symbols) {
      // A label with no size is known to cover only its own address.
      entries_.push_back(
          {{symbol.address, symbol.address + std::max<uint64_t>(symbol.size, 1)}, symbol.name});
    }
  }
  // Later entries win: nested symbols over their surroundings, and sized ones over labels.
  std::ranges::stable_sort(entries_, {},
                           [](const Entry& e) { return std::pair(e.range.begin, e.range.end); });
  std::vector<IntervalMap::Interval> intervals;
  intervals.reserve(entries_.size());
  for (uint32_t i = 0; i < entries_.size(); ++i) intervals.push_back({entries_[i].range, i});
  map_ = IntervalMap(std::move(intervals));
}

const SymbolTable::Entry* SymbolTable::find(uint64_t address) const {
  const IntervalMap::Interval* piece = map_.find(address);
  return piece != nullptr ? &entries_[piece->value] : nullptr;
}

}  // namespace sonde::symbols
