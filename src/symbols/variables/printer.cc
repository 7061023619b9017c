#include "symbols/variables/printer.h"

#include <fmt/core.h>

#include "base/text.h"

namespace sonde::symbols {
namespace {

constexpr size_t kLongestValue = 1200;
constexpr uint64_t kMostItems = 200;
constexpr int kDeepestValue = 8;

}  // namespace

std::string ValuePrinter::text_of(const Object& object) {
  ValuePrinter out;
  out.add(object);
  return std::move(out.text_);
}

bool ValuePrinter::is_full() const { return text_.size() > kLongestValue || steps_left_ < 0; }

void ValuePrinter::add(const Object& object) {
  using enum dwarf::Tag;
  if (!object || depth_ > kDeepestValue || --steps_left_ < 0) return add("...");
  const Die type = underlying(object.type);
  if (is_reference(type) && depth_ <= 1 && !is_reference(underlying(type.type())))
    return add(object.target());
  ++depth_;
  if (type.tag() == DW_TAG_pointer_type || is_reference(type)) {
    add_pointer(object);
  } else if (type.tag() == DW_TAG_array_type) {
    add_array(object, *this);
  } else if (type.tag() == DW_TAG_string_type) {
    add_fortran_string(object, *this);
  } else if (!is_record(type)) {
    add_scalar(object, *this);
  } else if (!add_container(object, *this)) {
    add_record(object);
  }
  --depth_;
}

void ValuePrinter::add_pointer(const Object& object) {
  const Object target = object.target();
  const Known<uint64_t> address = object.storage.number();
  const Gap gap = target.storage.number(1).gap;
  const Die type = underlying(target.type);
  if (gap == Gap::none && is_character(type)) return add_string(target.storage, UINT64_MAX, true);
  if (!address && (object.storage.pointee() == nullptr || gap != Gap::none))
    return add(address.gap);
  add(address ? fmt::format("{:#x}", address.value) : "<no address>");
  if (depth_ > 1 || gap != Gap::none || !type || type.tag() == dwarf::DW_TAG_subroutine_type)
    return;
  const size_t before = text_.size();
  add(" -> ");
  add(target);
  if (text_.compare(before + 4, 1, "<") == 0) text_.resize(before);
}

void ValuePrinter::add_record(const Object& object) {
  if (object.definition().own(dwarf::DW_AT_declaration)) return add("<incomplete type>");
  const size_t before = text_.size();
  bool is_first = true;
  add("{");
  add_members(object, is_first);
  add("}");
  // Nothing is known of any member if nothing but names stands beside the marks.
  const Gap gap = object.storage.number(1).gap;
  bool has_value = is_first || gap == Gap::none;
  for (size_t at = before; !has_value && (at = text_.find(" = ", at)) != std::string::npos; at += 3)
    has_value = text_[at + 3] != '<' && text_[at + 3] != '{';
  if (has_value) return;
  text_.resize(before);
  add(gap);
}

// Those of base classes and of unnamed unions stand among its own.
void ValuePrinter::add_members(const Object& object, bool& is_first) {
  for (const Die member : parts_of(object.definition())) {
    const Object part = object.part(member);
    if (member.name().empty() && --steps_left_ > 0 && depth_ <= 2 * kDeepestValue) {
      ++depth_;
      add_members(part, is_first);
      --depth_;
      continue;
    }
    if (!std::exchange(is_first, false)) add(", ");
    if (is_full()) return add("...");
    add(member.name());
    add(" = ");
    add(part);
  }
}

void ValuePrinter::add_string(const Storage& storage, uint64_t size, bool ends_at_nul) {
  std::string text;
  Known<uint64_t> next;
  while (text.size() < std::min(size, kMostItems) && (next = (storage + text.size()).number(1)) &&
         (next.value != 0 || !ends_at_nul))
    text += static_cast<char>(next.value);
  if (text.empty() && !next) return add(next.gap);
  const bool is_whole = text.size() == size || (next && next.value == 0 && ends_at_nul);
  add('"' + escaped(text) + (is_whole ? "\"" : "\"..."));
}

void ValuePrinter::add_items(uint64_t count, const std::function<bool()>& add_next) {
  constexpr uint64_t kShortestRun = 10;
  std::string last;
  uint64_t run = 0;
  size_t run_start = text_.size();
  uint64_t index = 0;
  for (; index < std::min(count, kMostItems) && !is_full(); ++index) {
    const size_t before = text_.size();
    if (index > 0) add(", ");
    const size_t start = text_.size();
    if (!add_next() || text_.compare(start, text_.npos, kNotRecorded) == 0) {
      text_.resize(before);
      break;
    }
    if (text_.compare(start, text_.npos, last) != 0) {
      last = text_.substr(start);
      run_start = start;
      run = 0;
    }
    if (++run >= kShortestRun)
      text_.replace(run_start, text_.npos, fmt::format("{} <repeats {} times>", last, run));
  }
  if (index < count) add(index > 0 ? ", ..." : "...");
}

std::string escaped(std::string_view text) {
  std::string plain;
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n' || c == '\t') plain += '\\';
    plain += c == '\n' ? 'n' : c == '\t' ? 't' : c;
  }
  return printable(plain);
}

}  // namespace sonde::symbols
