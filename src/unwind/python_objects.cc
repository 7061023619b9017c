#include "unwind/python_objects.h"

#include <bit>

namespace sonde::unwind {
namespace {

// Of any object, of any with a size, and of a type.
constexpr uint64_t kTypeField = 8;
constexpr uint64_t kSizeField = 16;
constexpr uint64_t kItemsField = 24;
constexpr uint64_t kNameField = 24;
constexpr uint64_t kFlagsField = 168;
constexpr uint64_t kBaseField = 256;

constexpr uint64_t kMostItemsShown = 8;
constexpr int kDeepestShown = 2;

void add_signed(int64_t number, ValueText& text) {
  text << (number < 0 ? "-" : "") << (number < 0 ? 0 - static_cast<uint64_t>(number) : number);
}

void add_float(double number, ValueText& text) {
  text << kFloatMark << std::bit_cast<uint64_t>(number) << kFloatMark;
}

void add_escaped(const char& c, ValueText& text) {
  constexpr std::string_view kSpecial = "\n\t\r\\'";
  constexpr std::string_view kLetters = "ntr\\'";
  constexpr std::string_view kDigits = "0123456789abcdef";
  if (const size_t index = kSpecial.find(c); index != kSpecial.npos) {
    text << "\\" << std::string_view(&kLetters[index], 1);
  } else if (static_cast<uint8_t>(c) < ' ') {
    text << "\\x" << std::string_view(&kDigits[c >> 4], 1) << std::string_view(&kDigits[c & 15], 1);
  } else {
    text << std::string_view(&c, 1);
  }
}

}  // namespace

std::string_view PythonObjects::name_of(uint64_t type_object) const {
  return space_.string_at(space_.peek(type_object + kNameField), 128);
}

std::string_view PythonObjects::type_name(uint64_t object) const {
  return name_of(space_.peek(object + kTypeField));
}

bool PythonObjects::is(uint64_t object, Family family) const {
  return (space_.peek(space_.peek(object + kTypeField) + kFlagsField) & bit(family)) != 0;
}

bool PythonObjects::derives_from(uint64_t object, std::string_view name) const {
  uint64_t base = space_.peek(object + kTypeField);
  for (int depth = 0; base != 0 && depth < 16; ++depth, base = space_.peek(base + kBaseField)) {
    if (name_of(base) == name) return true;
  }
  return false;
}

uint64_t PythonObjects::size(uint64_t sequence) const {
  return is(sequence, list) || is(sequence, tuple) ? space_.peek(sequence + kSizeField) : 0;
}

uint64_t PythonObjects::item(uint64_t sequence, uint64_t index) const {
  if (index >= size(sequence)) return 0;
  // From 3.14, a tuple keeps its hash in front of its items.
  const uint64_t items = is(sequence, list)             ? space_.peek(sequence + kItemsField)
                         : python_.layout().minor >= 14 ? sequence + kItemsField + 8
                                                        : sequence + kItemsField;
  return space_.peek(items + 8 * index);
}

bool PythonObjects::next_entry(uint64_t object, uint64_t& position, Entry& entry) const {
  return is(object, dict) &&
         next_in_table(space_.peek(object + 32), space_.peek(object + 40), position, entry);
}

// From 3.11, an instance may have only an array of values, whose keys are its class's.
bool PythonObjects::next_attribute(uint64_t object, uint64_t& position, Entry& entry) const {
  constexpr uint64_t kHasManagedDict = 16;
  constexpr uint64_t kHasInlineValues = 4;
  constexpr uint8_t kSplitKeys = 2;
  const uint32_t minor = python_.layout().minor;
  const uint64_t own_type = space_.peek(object + kTypeField);
  const uint64_t flags = space_.peek(own_type + kFlagsField);
  if (minor < 11 || (flags & kHasManagedDict) == 0) {
    const auto offset = space_.peek<int64_t>(own_type + 288);
    return offset > 0 && next_entry(space_.peek(object + offset), position, entry);
  }
  const uint64_t word = space_.peek(object - 24);
  if (word != 0 && word % 2 == 0) return next_entry(word, position, entry);
  const uint64_t keys = space_.peek(own_type + (minor == 11 ? 872 : 880));
  const uint64_t values = minor == 11                       ? space_.peek(object - 32)
                          : minor == 12                     ? word + word % 2
                          : (flags & kHasInlineValues) != 0 ? object + space_.peek(own_type + 32)
                                                            : 0;
  return values != 0 && space_.peek<uint8_t>(keys + 10) == kSplitKeys &&
         next_in_table(keys, values, position, entry);
}

bool PythonObjects::next_in_table(uint64_t keys, uint64_t split_values, uint64_t& position,
                                  Entry& entry) const {
  constexpr uint64_t kMostEntries = 4096;
  const uint32_t minor = python_.layout().minor;
  uint64_t count = space_.peek(keys + (minor >= 11 ? 24 : 32));
  uint64_t first = 0;
  bool has_hashes = true;
  if (minor >= 11) {
    first = keys + 32 + bit(space_.peek<uint8_t>(keys + 9) % 64);
    has_hashes = space_.peek<uint8_t>(keys + 10) == 0;
  } else {
    const uint64_t slots = space_.peek(keys + 8);
    first = keys + 40 + slots * (slots <= 0xff ? 1 : slots <= 0xffff ? 2 : 4);
  }
  if (split_values != 0 && minor >= 13)
    count = std::min<uint64_t>(count, space_.peek<uint8_t>(split_values));
  while (position < std::min(count, kMostEntries)) {
    entry = space_.peek<Entry>(first + (has_hashes ? 24 * position + 8 : 16 * position));
    if (split_values != 0)
      entry.value = space_.peek(split_values + 8 * position + (minor >= 13 ? 8 : 0));
    ++position;
    if (entry.key != 0 && entry.value != 0) return true;
  }
  return false;
}

void PythonObjects::describe(uint64_t object, ValueText& text, int depth) const {
  std::string_view name = type_name(object);
  if (name == "NoneType") {
    text << "None";
  } else if (is(object, integer)) {
    describe_integer(object, text);
  } else if (is(object, string)) {
    describe_string(object, text, depth);
  } else if (is(object, list) || is(object, tuple)) {
    describe_sequence(object, text, depth);
  } else if (is(object, dict)) {
    describe_dict(object, text, depth);
  } else if (is(object, bytes) || name == "bytearray") {
    text << "<" << space_.peek(object + kSizeField) << " bytes>";
  } else if (derives_from(object, "float")) {
    add_float(space_.peek<double>(object + kSizeField), text);
  } else if (!describe_array(object, text)) {
    text << "<" << (name.empty() ? "unreadable" : name) << ">";
  }
}

void PythonObjects::describe_integer(uint64_t object, ValueText& text) const {
  constexpr int kDigitBits = 30;
  const auto tag = space_.peek<int64_t>(object + kSizeField);
  const bool has_tag = python_.layout().minor >= 12;
  const bool is_negative = has_tag ? (tag & 3) == 2 : tag < 0;
  const uint64_t count = has_tag ? tag >> 3 : is_negative ? 0 - static_cast<uint64_t>(tag) : tag;
  const auto digit = [&](uint64_t i) {
    return space_.peek<uint32_t>(object + kItemsField + 4 * i);
  };
  if (count > 3 || (count == 3 && digit(2) >= 16)) {
    text << "<int of over 64 bits>";
    return;
  }
  uint64_t magnitude = 0;
  for (uint64_t i = count; i-- > 0;) magnitude = magnitude << kDigitBits | digit(i);
  if (type_name(object) == "bool") {
    text << (magnitude != 0 ? "True" : "False");
  } else {
    text << (is_negative ? "-" : "") << magnitude;
  }
}

void PythonObjects::describe_string(uint64_t object, ValueText& text, int depth) const {
  std::array<char, 200> buffer;
  const std::span<char> room = std::span(buffer).first(depth == 0 ? buffer.size() : 48);
  const std::string_view start = python_.text(space_, object, room);
  text << "'";
  for (const char& c : start) add_escaped(c, text);
  const uint64_t characters =
      std::ranges::count_if(start, [](char c) { return (c & 0xc0) != 0x80; });
  text << (characters < space_.peek(object + kSizeField) ? "'..." : "'");
}

void PythonObjects::describe_sequence(uint64_t object, ValueText& text, int depth) const {
  const uint64_t count = size(object);
  const uint64_t most = depth < kDeepestShown ? std::min(count, kMostItemsShown) : 0;
  uint64_t shown = 0;
  text << (is(object, list) ? "[" : "(");
  for (; shown < most && text.view().size() < 200; ++shown)
    describe(item(object, shown), text << (shown > 0 ? ", " : ""), depth + 1);
  if (shown < count) text << (shown > 0 ? ", ... " : "... ") << count << " in all";
  text << (is(object, list) ? "]" : count == 1 && shown == 1 ? ",)" : ")");
}

void PythonObjects::describe_dict(uint64_t object, ValueText& text, int depth) const {
  const uint64_t count = space_.peek(object + kSizeField);
  uint64_t shown = 0;
  Entry entry;
  text << "{";
  for (uint64_t position = 0; depth < kDeepestShown && shown < kMostItemsShown &&
                              text.view().size() < 200 && next_entry(object, position, entry);) {
    describe(entry.key, text << (shown++ > 0 ? ", " : ""), depth + 1);
    describe(entry.value, text << ": ", depth + 1);
  }
  if (shown < count) text << (shown > 0 ? ", ... " : "... ") << count << " in all";
  text << "}";
}

bool PythonObjects::describe_array(uint64_t object, ValueText& text) const {
  constexpr std::string_view kNumPy = "numpy.";
  const auto without_module = [&](std::string_view name) {
    if (name.starts_with(kNumPy)) name.remove_prefix(kNumPy.size());
    return name;
  };
  if (derives_from(object, "torch._C.TensorBase") || derives_from(object, "torch._C._TensorBase"))
    return describe_tensor(space_, object, text);
  if (!derives_from(object, "numpy.ndarray")) {
    return type_name(object).starts_with(kNumPy) &&
           describe_number(space_, object + kSizeField, without_module(type_name(object)), text);
  }
  describe_shape(space_, space_.peek(object + 32), space_.peek<uint32_t>(object + 24),
                 text << "ndarray(");
  text << ", dtype=" << without_module(name_of(space_.peek(space_.peek(object + 56) + 16))) << ")";
  return true;
}

bool describe_number(AddressSpace& space, uint64_t address, std::string_view dtype,
                     ValueText& text) {
  if (space.view(address, 1).empty()) return false;
  if (dtype == "float32" || dtype == "float64") {
    add_float(dtype == "float32" ? space.peek<float>(address) : space.peek<double>(address), text);
  } else if (dtype == "int32" || dtype == "int64") {
    add_signed(dtype == "int32" ? space.peek<int32_t>(address) : space.peek<int64_t>(address),
               text);
  } else if (dtype == "bool" || dtype == "bool_") {
    text << (space.peek<uint8_t>(address) != 0 ? "True" : "False");
  } else {
    return false;
  }
  return true;
}

void describe_shape(AddressSpace& space, uint64_t sizes, uint64_t count, ValueText& text) {
  text << "shape=(";
  for (uint64_t i = 0; i < std::min<uint64_t>(count, 64); ++i)
    add_signed(space.peek<int64_t>(sizes + 8 * i), text << (i > 0 ? ", " : ""));
  text << (count == 1 ? ",)" : ")");
}

}  // namespace sonde::unwind
