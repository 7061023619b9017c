// Arrays and Fortran's strings, whose bounds may be in a descriptor or in other variables.
#include <fmt/core.h>

#include "symbols/variables/printer.h"

namespace sonde::symbols {
namespace {

using enum dwarf::Attribute;

struct Dimension {
  int64_t lower = 0;
  std::optional<uint64_t> count;  // Absent for an assumed size, or one that is optimized out.
  std::optional<uint64_t> stride;
};

class Array {
 public:
  explicit Array(const Object& object) : object_(object), type_(underlying(object.type)) {}

  void print(ValuePrinter& out) {
    for (const auto& [attribute, word] :
         {std::pair(DW_AT_allocated, "<not allocated>"), {DW_AT_associated, "<not associated>"}}) {
      const Known<uint64_t> flag =
          type_[attribute] ? value_of(type_[attribute]) : Known<uint64_t>{1};
      if (!flag) return out.add(flag.gap);
      if (flag.value == 0) return out.add(word);
    }
    data_ = object_.storage;
    if (const dwarf::Datum location = type_[DW_AT_data_location]) {
      const Known<uint64_t> address = value_of(location);
      if (!address) return out.add(address.gap);
      data_ = Storage(*object_.frame->memory, address.value);
    }
    read_dimensions();
    if (dimensions_.empty()) return out.add("[...]");
    is_fortran(type_) ? print_flat(out) : print_nested(0, data_, out);
  }

 private:
  Known<uint64_t> value_of(const dwarf::Datum& datum) const {
    Known<uint64_t> value = dynamic_value(datum, *object_.frame, object_.storage.address());
    // Without its descriptor, what is missing is what that is.
    if (!value && !object_.storage.address())
      value.gap = std::max(value.gap, object_.storage.number(1).gap);
    return value;
  }

  Dimension read_dimension(Die subrange) const {
    Dimension dimension{is_fortran(type_) ? 1 : 0};
    const Known<uint64_t> lower = subrange[DW_AT_lower_bound]
                                      ? value_of(subrange[DW_AT_lower_bound])
                                      : Known<uint64_t>{static_cast<uint64_t>(dimension.lower)};
    const Known<uint64_t> upper = value_of(subrange[DW_AT_upper_bound]);
    const Known<uint64_t> count =
        upper ? Known<uint64_t>{upper.value + 1 - lower.value} : value_of(subrange[DW_AT_count]);
    dimension.lower = static_cast<int64_t>(lower.value);
    if (lower && count) dimension.count = std::max<int64_t>(static_cast<int64_t>(count.value), 0);
    if (const Known<uint64_t> stride = value_of(subrange[DW_AT_byte_stride]))
      dimension.stride = stride.value;
    return dimension;
  }

  // Fortran's first index is the quickest, and C's last.
  void read_dimensions() {
    for (const Die subrange : type_.children()) {
      if (subrange.tag() == dwarf::DW_TAG_subrange_type && dimensions_.size() < 15)
        dimensions_.push_back(read_dimension(subrange));
    }
    uint64_t stride = size_of(type_.type());
    for (size_t i = 0; i < dimensions_.size(); ++i) {
      Dimension& dimension = dimensions_[is_fortran(type_) ? i : dimensions_.size() - 1 - i];
      dimension.stride = dimension.stride.value_or(stride);
      stride = *dimension.stride * dimension.count.value_or(0);
    }
  }

  Object element(const Storage& storage) const { return {type_.type(), storage, object_.frame}; }

  void print_flat(ValuePrinter& out) const {
    std::string bounds;
    uint64_t total = 1;
    bool is_known = true;
    for (const auto& [lower, count, stride] : dimensions_) {
      bounds += bounds.empty() ? "(" : ", ";
      bounds += count ? fmt::format("{}:{}", lower, static_cast<int64_t>(lower + *count - 1)) : "*";
      is_known &= count && (*stride != 0 || *count <= 1);
      total = std::min<uint64_t>(total * std::min<uint64_t>(count.value_or(1), 1 << 20), 1 << 20);
    }
    const Gap gap = total == 0 ? Gap::none : data_.number(1).gap;
    if (gap == Gap::optimized_out) return out.add(gap);
    out.add(bounds + ") [");
    uint64_t index = 0;
    out.add_items(is_known || total == 0 ? total : 2, [&] {
      uint64_t offset = 0;
      for (uint64_t rest = index; const Dimension& dimension : dimensions_) {
        offset += rest % dimension.count.value_or(1) * *dimension.stride;
        rest /= dimension.count.value_or(1);
      }
      out.add(element(data_ + offset));
      return index++ == 0 || is_known;
    });
    out.add("]");
  }

  void print_nested(size_t level, const Storage& start, ValuePrinter& out) const {
    if (level == dimensions_.size()) return out.add(element(start));
    const auto& [lower, count, stride] = dimensions_[level];
    const bool has_nothing =
        !start.number(1) &&
        (start.address() || !(start + (*stride * count.value_or(1) - 1)).number(1));
    if (has_nothing && count != 0) return out.add(start.number(1).gap);
    if (count && level + 1 == dimensions_.size() && is_character(underlying(type_.type())))
      return out.add_string(start, *count, true);
    uint64_t index = 0;
    out.add("[");
    out.add_items(count.value_or(1), [&] {
      if (count && *stride != 0) print_nested(level + 1, start + index++ * *stride, out);
      return count && *stride != 0;
    });
    out.add("]");
  }

  const Object& object_;
  Die type_;
  Storage data_;
  std::vector<Dimension> dimensions_;
};

Known<uint64_t> string_length(const Object& object, Die type) {
  const dwarf::Datum length = type[DW_AT_string_length];
  if (!length) return dynamic_value(type[DW_AT_byte_size], *object.frame, object.storage.address());
  if (type.dies().referred_to(length))
    return dynamic_value(length, *object.frame, object.storage.address());
  const dwarf::Datum size = type[DW_AT_string_length_byte_size]
                                ? type[DW_AT_string_length_byte_size]
                                : type[DW_AT_byte_size];
  return locate(length, *object.frame, object.storage.address()).number(size ? size.number : 8);
}

}  // namespace

void add_array(const Object& object, ValuePrinter& out) { Array(object).print(out); }

// Without the blanks that pad it.
void add_fortran_string(const Object& object, ValuePrinter& out) {
  constexpr uint64_t kLongestTrimmed = 4096;
  Known<uint64_t> length = string_length(object, underlying(object.type));
  if (!length) return out.add(length.gap);
  while (length.value - 1 < kLongestTrimmed &&
         (object.storage + (length.value - 1)).number(1).value == ' ')
    --length.value;
  out.add_string(object.storage, length.value, false);
}

}  // namespace sonde::symbols
