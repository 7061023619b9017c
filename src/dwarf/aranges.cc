#include "dwarf/aranges.h"

#include "dwarf/form.h"

namespace sonde::dwarf {

UnitRanges read_aranges(Bytes aranges, const LiveCode& live) {
  UnitRanges units;
  for (Cursor section(aranges); !section.at_end();) {
    const uint64_t start = section.offset();
    Encoding encoding;
    Cursor set = take_unit(section, encoding);
    const uint16_t version = set.u16();
    const uint64_t unit_offset = set.sized(encoding.offset_size);
    const uint8_t size = set.u8();
    if (version != 2 || set.u8() != 0 || (size != 4 && size != 8)) continue;
    set.skip(start + align_up(set.offset() - start, uint64_t{2} * size) - set.offset());
    while (!set.at_end()) {
      const uint64_t begin = set.sized(size);
      const Range range{begin, begin + set.sized(size)};
      if (live.holds(range)) units[unit_offset].push_back(range);
    }
  }
  return units;
}

}  // namespace sonde::dwarf
