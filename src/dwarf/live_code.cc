#include "dwarf/live_code.h"

namespace sonde::dwarf {

LiveCode::LiveCode(const elf::Image& image) {
  std::vector<IntervalMap::Interval> sections;
  for (const elf::Section& section : image.sections()) {
    if (section.is_code()) sections.push_back({{section.address, section.address + section.size}});
  }
  code_ = IntervalMap(std::move(sections));
  const elf::Section* table = image.find_section_of_type(SHT_SYMTAB);
  if (image.is_unlinked() || table == nullptr || code_.find(0) == nullptr) return;
  bool function_at_zero = false;
  for (const elf::Symbol& symbol : image.symbols(*table)) {
    if (symbol.type != STT_FUNC || symbol.section == 0 || symbol.size == 0) continue;
    function_ends_.push_back(symbol.address + symbol.size);
    function_at_zero |= symbol.address == 0;
  }
  if (!function_at_zero) function_ends_.clear();
  std::ranges::sort(function_ends_);
}

bool LiveCode::holds(Range range) const {
  if (range.begin >= range.end || code_.find(range.begin) == nullptr) return false;
  return range.begin != 0 || function_ends_.empty() ||
         std::ranges::binary_search(function_ends_, range.end);
}

}  // namespace sonde::dwarf
