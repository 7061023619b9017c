#include "symbols/variables/object.h"

#include <deque>

#include "dwarf/variables/operand.h"

namespace sonde::symbols {

using enum dwarf::Attribute;
using enum dwarf::Tag;

Die Object::definition() const {
  const Die plain = underlying(type);
  const Die defined = is_record(plain) ? plain.dies().definition_of(plain) : Die();
  return defined ? defined : plain;
}

Known<uint64_t> Object::integer() const {
  const uint64_t size = bit_count != 0 ? (first_bit + bit_count + 7) / 8 : size_of(type);
  const uint64_t bits = bit_count != 0 ? bit_count : 8 * size;
  Known<uint64_t> number =
      size == 0 || size > 8 ? Known<uint64_t>{0, Gap::not_recorded} : storage.number(size);
  number.value = number.value >> first_bit & (bits >= 64 ? ~uint64_t{0} : unwind::bit(bits) - 1);
  if (is_signed(type)) number.value = dwarf::sign_extended(number.value, bits);
  return number;
}

Object Object::target() const {
  const Die target_type = underlying(type).type();
  if (storage.pointee() != nullptr) return {target_type, *storage.pointee(), frame};
  const Known<uint64_t> address = storage.number();
  return address ? at(address.value, target_type)
                 : Object{target_type, Storage(address.gap), frame};
}

Object Object::part(Die member) const {
  const dwarf::Datum place = member[DW_AT_data_member_location];
  if (place.is_block())
    return {member.type(), storage.address() ? locate(place, *frame, storage.address()) : Storage(),
            frame};
  const uint64_t bits = member[DW_AT_bit_size].number;
  uint64_t offset = 8 * place.number + member[DW_AT_data_bit_offset].number;
  // The older way counts from the most significant bit.
  if (const dwarf::Datum from_top = member[DW_AT_bit_offset])
    offset +=
        8 * (member[DW_AT_byte_size] ? member[DW_AT_byte_size].number : size_of(member.type())) -
        from_top.number - bits;
  return {member.type(), storage + offset / 8, frame, static_cast<uint8_t>(offset % 8),
          static_cast<uint8_t>(std::min<uint64_t>(bits, 64))};
}

Object Object::find(std::string_view name, bool is_deep) const {
  constexpr int kMostVisited = 64;
  std::deque<Object> pending = {*this};
  for (int visited = 0; frame != nullptr && !pending.empty() && visited < kMostVisited;
       ++visited, pending.pop_front()) {
    const Object& outer = pending.front();
    for (const Die member : parts_of(outer.definition())) {
      if (member.tag() == DW_TAG_member && member.name() == name) return outer.part(member);
      if ((is_deep || member.name().empty()) && is_record(underlying(member.type())))
        pending.push_back(outer.part(member));
    }
  }
  return {};
}

std::vector<Die> parts_of(Die record) {
  std::vector<Die> parts = is_record(record) ? record.children() : std::vector<Die>();
  std::erase_if(parts, [](Die die) {
    return (die.tag() != DW_TAG_member && die.tag() != DW_TAG_inheritance) ||
           die.own(DW_AT_declaration) || die.name().starts_with("_vptr");
  });
  return parts;
}

}  // namespace sonde::symbols
