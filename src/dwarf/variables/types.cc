#include "dwarf/variables/types.h"

#include <fmt/core.h>

#include "base/text.h"

namespace sonde::dwarf {
namespace {

constexpr int kDeepestType = 24;

bool is_alias(uint16_t tag) {
  return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
         tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

uint64_t size_of(Die type, int depth) {
  type = underlying(type);
  if (is_record(type)) type = type.dies().definition_of(type);
  if (const Datum size = type[DW_AT_byte_size]) return size.is_constant() ? size.number : 0;
  if (type.tag() == DW_TAG_pointer_type || is_reference(type))
    return type.unit().encoding().address_size;
  if (type.tag() != DW_TAG_array_type || type[DW_AT_data_location] || depth > kDeepestType)
    return 0;
  uint64_t size = size_of(type.type(), depth + 1);
  for (const Die subrange : type.children()) size *= fixed_count(subrange).value_or(0);
  return size;
}

std::string dimensions_text(Die array) {
  std::string text;
  for (const Die subrange : array.children()) {
    const std::optional<uint64_t> count = fixed_count(subrange);
    const std::string number = count ? std::to_string(*count) : is_fortran(array) ? ":" : "";
    text += is_fortran(array) ? (text.empty() ? "(" : ",") + number : '[' + number + ']';
  }
  return is_fortran(array) && !text.empty() ? text + ')' : text;
}

std::string type_text(Die type, int depth) {
  const auto inner = [&] { return type_text(type.type(), depth + 1); };
  const auto marked = [&](const char* mark) {
    const std::string text = inner();
    return text + (text.ends_with('*') ? "" : " ") + mark;
  };
  if (!type || depth > kDeepestType) return "void";
  switch (type.tag()) {
    case DW_TAG_pointer_type: return is_fortran(type) ? inner() + ", pointer" : marked("*");
    case DW_TAG_reference_type: return is_fortran(type) ? inner() : marked("&");
    case DW_TAG_rvalue_reference_type: return marked("&&");
    case DW_TAG_const_type:
      if (is_fortran(type) || is_reference(type.type())) return inner();
      return type.type().tag() == DW_TAG_pointer_type ? inner() + "const" : "const " + inner();
    case DW_TAG_volatile_type: return "volatile " + inner();
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type: return inner();
    case DW_TAG_array_type: return inner() + dimensions_text(type);
    case DW_TAG_subroutine_type: return inner() + " (...)";
    case DW_TAG_string_type:
      return size_of(type, 0) != 0 ? fmt::format("character({})", size_of(type, 0))
                                   : "character(*)";
    default:
      if (type.name().empty())
        return type.tag() == DW_TAG_enumeration_type ? "enum {...}" : "struct {...}";
      return is_fortran(type) ? std::string(type.name()) : type.qualified_name();
  }
}

}  // namespace

Die underlying(Die type) {
  for (int depth = 0; is_alias(type.tag()); ++depth)
    type = depth < kDeepestType ? type.type() : Die();
  return type;
}

bool is_record(Die type) {
  return type.tag() == DW_TAG_structure_type || type.tag() == DW_TAG_class_type ||
         type.tag() == DW_TAG_union_type;
}

bool is_reference(Die type) {
  return type.tag() == DW_TAG_reference_type || type.tag() == DW_TAG_rvalue_reference_type;
}

// Not int8_t's and uint8_t's, which hold numbers.
bool is_character(Die type) { return type.tag() == DW_TAG_base_type && type.name() == "char"; }

bool is_fortran(Die die) { return die && die.unit().language() == Language::fortran; }

bool is_signed(Die type) {
  type = underlying(type);
  if (type.tag() == DW_TAG_enumeration_type && type.type()) type = underlying(type.type());
  const uint64_t encoding = type[DW_AT_encoding].number;
  return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

uint64_t size_of(Die type) { return size_of(type, 0); }

std::optional<uint64_t> fixed_count(Die subrange) {
  const Datum count = subrange[DW_AT_count];
  const Datum lower = subrange[DW_AT_lower_bound];
  const Datum upper = subrange[DW_AT_upper_bound];
  if (count.is_constant()) return count.number;
  if (!upper.is_constant() || (lower && !lower.is_constant())) return std::nullopt;
  return upper.number + 1 - (lower ? lower.number : is_fortran(subrange) ? 1 : 0);
}

Die template_argument(Die type, size_t index) {
  for (const Die die : type.children()) {
    if (die.tag() == DW_TAG_template_type_parameter && index-- == 0) return die.type();
  }
  return {};
}

std::string type_text(Die type) { return shortened(type_text(type, 0), 400); }

}  // namespace sonde::dwarf
