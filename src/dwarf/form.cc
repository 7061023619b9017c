#include "dwarf/form.h"

#include "dwarf/constants.h"

namespace sonde::dwarf {

Cursor take_unit(Cursor& cursor, Encoding& encoding) {
  uint64_t length = cursor.u32();
  encoding.offset_size = length == 0xffffffff ? 8 : 4;
  if (encoding.offset_size == 8) length = cursor.u64();
  return cursor.take(length);
}

std::optional<uint8_t> fixed_size(uint16_t form, Encoding encoding) {
  switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const: return 0;
    case DW_FORM_data1:
    case DW_FORM_flag:
    case DW_FORM_ref1:
    case DW_FORM_strx1:
    case DW_FORM_addrx1: return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2: return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3: return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4: return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8: return 8;
    case DW_FORM_data16: return 16;
    case DW_FORM_addr: return encoding.address_size;
    case DW_FORM_ref_addr:
      return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
    case DW_FORM_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_strp_sup:
    case DW_FORM_line_strp:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt: return encoding.offset_size;
    default: return std::nullopt;
  }
}

Value read_value(Cursor& cursor, uint16_t form, Encoding encoding) {
  while (form == DW_FORM_indirect) form = cursor.uleb();
  Value value{form, 0};
  switch (form) {
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index: value.number = cursor.uleb(); break;
    case DW_FORM_sdata: value.number = cursor.sleb(); break;
    case DW_FORM_string:
      value.number = cursor.offset();
      cursor.string();
      break;
    case DW_FORM_block:
    case DW_FORM_exprloc: cursor.skip(cursor.uleb()); break;
    case DW_FORM_block1: cursor.skip(cursor.u8()); break;
    case DW_FORM_block2: cursor.skip(cursor.u16()); break;
    case DW_FORM_block4: cursor.skip(cursor.u32()); break;
    case DW_FORM_data16: cursor.skip(16); break;
    default:
      if (const std::optional<uint8_t> size = fixed_size(form, encoding)) {
        value.number = cursor.sized(*size);
      } else {
        cursor.fail();
      }
  }
  return value;
}

}  // namespace sonde::dwarf
