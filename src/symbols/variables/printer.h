// Values as text, of bounded length whatever the memory holds.
#pragma once

#include <functional>

#include "symbols/variables/object.h"

namespace sonde::symbols {

constexpr std::string_view kOptimizedOut = "<optimized out>";
constexpr std::string_view kNotRecorded = "<not recorded>";

class ValuePrinter {
 public:
  // A pointer is followed only if it is the object itself.
  static std::string text_of(const Object& object);

  // For the printers of scalars, arrays and containers.
  void add(std::string_view text) { text_ += text; }
  void add(Gap gap) { add(gap == Gap::optimized_out ? kOptimizedOut : kNotRecorded); }
  void add(const Object& object);
  // As if it stood where the object does that it is a part of.
  void add_in_place(const Object& object) { --depth_, add(object), ++depth_; }

  // `size` characters, or those up to a NUL.
  void add_string(const Storage& storage, uint64_t size, bool ends_at_nul);

  // "1, 2, 0 <repeats 12 times>, ...". `add_next` is called for one after the other, and returns
  // false if it has none.
  void add_items(uint64_t count, const std::function<bool()>& add_next);

 private:
  void add_pointer(const Object& object);
  void add_record(const Object& object);
  void add_members(const Object& object, bool& is_first);
  bool is_full() const;

  std::string text_;
  int depth_ = 0;
  int steps_left_ = 4000;
};

void add_scalar(const Object& object, ValuePrinter& out);
void add_array(const Object& object, ValuePrinter& out);
void add_fortran_string(const Object& object, ValuePrinter& out);
// False if it is no container of the C++ library's that is known.
bool add_container(const Object& object, ValuePrinter& out);

// As it would stand between quotes in C.
std::string escaped(std::string_view text);

}  // namespace sonde::symbols
