#include "dwarf/variables/location_list.h"

namespace sonde::dwarf {
namespace {

// Up to DWARF 4.
Bytes search_pairs(Unit& unit, Cursor cursor, uint64_t pc) {
  const uint8_t size = unit.encoding().address_size;
  const uint64_t selects_base = ~uint64_t{0} >> (64 - 8 * size);
  for (uint64_t base = unit.base_address(); !cursor.at_end();) {
    const uint64_t begin = cursor.sized(size);
    const uint64_t end = cursor.sized(size);
    if (begin == 0 && end == 0) break;
    if (begin == selects_base) {
      base = end;
    } else if (const Bytes code = cursor.bytes(cursor.u16());
               Range{base + begin, base + end}.contains(pc)) {
      return code;
    }
  }
  return {};
}

// Split units of DWARF 4 have the first kinds of these, with lengths of fixed sizes.
Bytes search_entries(Unit& unit, Cursor cursor, uint64_t pc) {
  const bool is_early = unit.encoding().version < 5;
  const auto indexed = [&] { return unit.indexed_address(cursor.uleb()); };
  const auto address = [&] { return cursor.sized(unit.encoding().address_size); };
  const auto sized = [&](uint64_t begin) {
    return Range{begin, begin + (is_early ? cursor.u32() : cursor.uleb())};
  };
  uint64_t base = unit.base_address();
  Bytes fallback;
  while (const uint8_t kind = cursor.u8()) {
    Range range;
    switch (kind) {
      case DW_LLE_base_addressx: base = indexed(); continue;
      case DW_LLE_base_address: base = address(); continue;
      case DW_LLE_GNU_view_pair: cursor.uleb(), cursor.uleb(); continue;
      case DW_LLE_default_location: fallback = cursor.bytes(cursor.uleb()); continue;
      case DW_LLE_startx_endx: range = {indexed(), indexed()}; break;
      case DW_LLE_start_end: range = {address(), address()}; break;
      case DW_LLE_startx_length: range = sized(indexed()); break;
      case DW_LLE_start_length: range = sized(address()); break;
      case DW_LLE_offset_pair: range = {base + cursor.uleb(), base + cursor.uleb()}; break;
      default: return {};
    }
    const Bytes code = cursor.bytes(is_early ? cursor.u16() : cursor.uleb());
    if (range.contains(pc)) return code;
  }
  return fallback;
}

}  // namespace

Bytes expression_at(const Datum& location, uint64_t pc) {
  if (!location || location.is_block()) return location.block;
  Unit& unit = *location.unit;
  const Cursor list = unit.location_list(location);
  return unit.encoding().version >= 5 || unit.is_split() ? search_entries(unit, list, pc)
                                                         : search_pairs(unit, list, pc);
}

}  // namespace sonde::dwarf
