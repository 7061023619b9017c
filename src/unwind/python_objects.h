// Reads CPython's objects from memory, so none of the job's code runs.
#pragma once

#include "base/fixed_text.h"
#include "unwind/python.h"

namespace sonde::unwind {

using ValueText = FixedText<512>;

// In a value's text, this and the decimal number behind it, up to another one, are a double's bits.
constexpr std::string_view kFloatMark = "\x01";

class PythonObjects {
 public:
  // Bits of a type's flags.
  enum Family : uint8_t { integer = 24, list, tuple, bytes, string, dict, exception, type };

  PythonObjects(AddressSpace& space, const Python& python) : space_(space), python_(python) {}

  std::string_view type_name(uint64_t object) const;
  bool is(uint64_t object, Family family) const;
  bool derives_from(uint64_t object, std::string_view name) const;

  // Of a tuple or a list; 0 for anything else, or past the end.
  uint64_t size(uint64_t sequence) const;
  uint64_t item(uint64_t sequence, uint64_t index) const;

  struct Entry {
    uint64_t key = 0;
    uint64_t value = 0;
  };
  // A dict's entries in their order, from `position`, which starts at 0. False at the end.
  bool next_entry(uint64_t object, uint64_t& position, Entry& entry) const;
  // The same for the attributes of an instance.
  bool next_attribute(uint64_t object, uint64_t& position, Entry& entry) const;

  // Much as repr() would, for what is plain data; else only the type.
  void describe(uint64_t object, ValueText& text, int depth = 0) const;

 private:
  std::string_view name_of(uint64_t type_object) const;
  bool next_in_table(uint64_t keys, uint64_t split_values, uint64_t& position, Entry& entry) const;
  void describe_integer(uint64_t object, ValueText& text) const;
  void describe_string(uint64_t object, ValueText& text, int depth) const;
  void describe_sequence(uint64_t object, ValueText& text, int depth) const;
  void describe_dict(uint64_t object, ValueText& text, int depth) const;
  bool describe_array(uint64_t object, ValueText& text) const;

  AddressSpace& space_;
  const Python& python_;
};

// A number of the type that NumPy or PyTorch call `dtype`. False for other types.
bool describe_number(AddressSpace& space, uint64_t address, std::string_view dtype,
                     ValueText& text);

// "shape=(2, 3)".
void describe_shape(AddressSpace& space, uint64_t sizes, uint64_t count, ValueText& text);

// A torch.Tensor. False if its layout is not recognised.
bool describe_tensor(AddressSpace& space, uint64_t object, ValueText& text);

}  // namespace sonde::unwind
