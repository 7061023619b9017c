// Numbers, characters, truth values and enumerations.
#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "symbols/variables/printer.h"

namespace sonde::symbols {
namespace {

using enum dwarf::Attribute;

double binary_number(bool is_negative, int exponent, int bias, double fraction) {
  const double magnitude = exponent == 2 * bias + 1 ? (fraction == 0 ? INFINITY : NAN)
                           : exponent == 0          ? std::ldexp(fraction, 1 - bias)
                                                    : std::ldexp(1 + fraction, exponent - bias);
  return is_negative ? -magnitude : magnitude;
}

bool is_x87(std::string_view name, bool is_x86) {
  return is_x86 && (name.find("long") != name.npos || name.find("kind=10") != name.npos);
}

// Formats other than float and double are rounded to a double.
std::string real_text(Bytes bytes, std::string_view name, bool is_x86) {
  Cursor cursor(bytes);
  if (bytes.size() == 4) return fmt::format("{}", cursor.read<float>());
  if (bytes.size() == 8) return fmt::format("{}", cursor.read<double>());
  if (bytes.size() == 2) {
    const uint16_t bits = cursor.u16();
    const int width = name.find("bf16") != name.npos ? 7 : 10;
    return fmt::format(
        "{:.4g}", binary_number(bits >> 15 != 0, (bits & 0x7fff) >> width, (1 << (14 - width)) - 1,
                                std::ldexp(bits & ((1 << width) - 1), -width)));
  }
  const auto [low, high] = cursor.read<std::array<uint64_t, 2>>();
  const uint64_t top = is_x87(name, is_x86) ? high & 0xffff : high >> 48;
  const uint64_t fraction = is_x87(name, is_x86) ? low << 1 : high << 16 | low >> 48;
  return fmt::format("{}", binary_number(top >> 15 != 0, static_cast<int>(top & 0x7fff), 16383,
                                         std::ldexp(static_cast<double>(fraction), -64)));
}

void add_wide_or_real(const Object& object, Die type, uint64_t size, ValuePrinter& out) {
  std::array<uint8_t, 32> room = {};
  const std::span<uint8_t> bytes = std::span(room).first(std::min<uint64_t>(size, room.size()));
  const uint64_t encoding = type[DW_AT_encoding].number;
  const bool is_x86 = object.frame->machine->is_x86();
  // The rest of an x87 number is padding, which a compiler need not describe.
  const bool is_padded =
      encoding == dwarf::DW_ATE_float && size == 16 && is_x87(type.name(), is_x86);
  if (const Gap gap = object.storage.read(is_padded ? bytes.first(10) : bytes); gap != Gap::none)
    return out.add(gap);
  if (encoding == dwarf::DW_ATE_float) return out.add(real_text(bytes, type.name(), is_x86));
  if (encoding == dwarf::DW_ATE_complex_float) {
    return out.add(fmt::format("({}, {})",
                               real_text(bytes.first(bytes.size() / 2), type.name(), is_x86),
                               real_text(bytes.last(bytes.size() / 2), type.name(), is_x86)));
  }
  out.add(is_signed(type) ? fmt::format("{}", Cursor(room).read<__int128_t>())
                          : fmt::format("{}", Cursor(room).read<__uint128_t>()));
}

// One name; or several, if the enumeration is of flags and the number made of them.
std::string enumerator_text(Die type, uint64_t number) {
  const uint64_t mask = size_of(type) >= 8 ? ~uint64_t{0} : unwind::bit(8 * size_of(type)) - 1;
  std::string flags;
  uint64_t rest = number & mask;
  bool are_flags = true;
  for (const Die enumerator : type.children()) {
    const uint64_t value = enumerator[DW_AT_const_value].number & mask;
    if (value == (number & mask)) return std::string(enumerator.name());
    are_flags &= std::popcount(value) <= 1;
    if ((rest & value) != 0) flags.append(flags.empty() ? "" : " | ").append(enumerator.name());
    rest &= ~value;
  }
  return are_flags && rest == 0 ? flags : "";
}

}  // namespace

void add_scalar(const Object& object, ValuePrinter& out) {
  const Die type = underlying(object.type);
  const uint64_t encoding = type[DW_AT_encoding].number;
  const uint64_t size = size_of(type);
  if (encoding == dwarf::DW_ATE_float || encoding == dwarf::DW_ATE_complex_float ||
      (size == 16 && object.bit_count == 0))
    return add_wide_or_real(object, type, size, out);
  const Known<uint64_t> number =
      size != 0 ? object.integer() : Known<uint64_t>{0, object.storage.number(1).gap};
  if (!number) return out.add(number.gap);
  if (size == 0)
    return out.add(type.tag() == dwarf::DW_TAG_unspecified_type ? "nullptr" : "<unknown type>");
  std::string text =
      type.tag() == dwarf::DW_TAG_enumeration_type ? enumerator_text(type, number.value) : "";
  if (encoding == dwarf::DW_ATE_boolean && number.value <= 1) {
    text = number.value != 0 ? "true" : "false";
    if (is_fortran(type)) text = '.' + text + '.';
  }
  if (text.empty())
    text = is_signed(type) ? std::to_string(static_cast<int64_t>(number.value))
                           : std::to_string(number.value);
  if (is_character(type) && number.value >= ' ' && number.value < 127)
    text += fmt::format(" '{}'", static_cast<char>(number.value));
  out.add(text);
}

}  // namespace sonde::symbols
