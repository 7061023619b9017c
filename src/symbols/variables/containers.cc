// The common classes of libstdc++, and libc++'s strings, vectors, arrays and pointers. Each printer
// returns false, having printed nothing, if the class is not laid out as it expects.
#include <fmt/core.h>

#include "job/runtimes.h"
#include "symbols/variables/printer.h"

namespace sonde::symbols {
namespace {

// Before its constructor has run, and after its destructor, a container holds anything.
constexpr std::string_view kInvalid = "<not a valid container>";
constexpr uint64_t kLargestCount = uint64_t{1} << 40;

Object either_member(const Object& object, std::string_view gnu, std::string_view llvm) {
  const Object found = object.find(gnu);
  return found ? found : object.find(llvm);
}

Known<uint64_t> word_in(const Object& object, uint64_t address) {
  return object.at(address, {}).storage.number();
}

void add_sized(Known<uint64_t> count, bool is_map, ValuePrinter& out,
               const std::function<bool()>& add_next) {
  if (!count) return out.add(count.gap);
  if (count.value > kLargestCount) return out.add(kInvalid);
  out.add(fmt::format("size {} {}", count.value, is_map ? '{' : '['));
  out.add_items(count.value, add_next);
  out.add(is_map ? "}" : "]");
}

void add_contiguous(const Object& pointer, Known<uint64_t> count, ValuePrinter& out) {
  Object element = pointer.target();
  add_sized(count, false, out, [&] {
    out.add(element);
    element.storage = element.storage + size_of(element.type);
    return true;
  });
}

Known<uint64_t> distance(const Object& first, const Object& last, uint64_t size) {
  const Known<uint64_t> begin = first.storage.number();
  const Known<uint64_t> end = last.storage.number();
  const uint64_t bytes = end.value - begin.value;
  return {size == 0 || bytes % size != 0 ? UINT64_MAX : bytes / size, std::max(begin.gap, end.gap)};
}

// By its layout alone, since Clang leaves its members to the library's own debug information.
bool add_std_string(const Object& object, ValuePrinter& out) {
  const std::string name = underlying(object.type).qualified_name();
  if (name.find("basic_string<char,") == name.npos && !name.ends_with("basic_string<char>"))
    return false;
  const auto word = [&](uint64_t index) { return (object.storage + 8 * index).number(); };
  const bool is_llvms = name.starts_with("std::__1::");
  if (is_llvms && word(0) && word(0).value % 2 == 0) {
    out.add_string(object.storage + 1, std::min<uint64_t>(word(0).value % 256 / 2, 22), false);
    return true;
  }
  const Known<uint64_t> data = word(is_llvms ? 2 : 0);
  const Known<uint64_t> size =
      name.starts_with("std::basic_") ? word_in(object, data.value - 24) : word(1);
  if (!data || !size) {
    out.add(std::max(data.gap, size.gap));
  } else if (size.value > kLargestCount || data.value < 4096) {
    out.add(kInvalid);
  } else {
    out.add_string(object.at(data.value, {}).storage, size.value, false);
  }
  return true;
}

bool add_string_view(const Object& object, ValuePrinter& out) {
  const Object data = either_member(object, "_M_str", "__data_");
  const Object size = either_member(object, "_M_len", "__size_");
  if (!data || !size || !is_character(underlying(data.target().type))) return false;
  size.integer() ? out.add_string(data.target().storage, size.integer().value, false)
                 : out.add(size.integer().gap);
  return true;
}

bool add_bits(const Object& first, const Object& last, ValuePrinter& out) {
  const Object offset = last.find("_M_offset");
  if (!offset) return false;
  Known<uint64_t> count = distance(first, last, 8);
  count.value = std::min(count.value, kLargestCount) * 64 + offset.integer().value;
  uint64_t index = 0;
  add_sized(count, false, out, [&] {
    const Known<uint64_t> word = word_in(first, first.storage.number().value + index / 64 * 8);
    out.add((word.value >> index++ % 64 & 1) != 0 ? "true" : "false");
    return static_cast<bool>(word);
  });
  return true;
}

bool add_vector(const Object& object, ValuePrinter& out) {
  const Object first = either_member(object, "_M_start", "__begin_");
  const Object last = either_member(object, "_M_finish", "__end_");
  if (!first || !last) return false;
  if (is_record(underlying(first.type))) return add_bits(first, last, out);
  if (size_of(first.target().type) == 0) return false;
  add_contiguous(first, distance(first, last, size_of(first.target().type)), out);
  return true;
}

bool add_span(const Object& object, ValuePrinter& out) {
  const Object data = either_member(object, "_M_ptr", "_M_data");
  const Object size = either_member(object, "_M_extent_value", "_M_size");
  if (data && size) add_contiguous(data, size.integer(), out);
  return data && size;
}

bool add_deque(const Object& object, ValuePrinter& out) {
  const Object first = object.find("_M_start");
  const Object last = object.find("_M_finish");
  const Object current = first.find("_M_cur");
  const uint64_t size = current ? size_of(current.target().type) : 0;
  if (size == 0 || !last) return false;
  // An iterator is its element, the two ends of that one's block, and the block's place in a table.
  const auto field = [](const Object& iterator, uint64_t index) {
    return (iterator.storage + 8 * index).number();
  };
  const uint64_t per_block = std::max<uint64_t>(512 / size, 1);
  uint64_t index = (field(first, 0).value - field(first, 1).value) / size;
  const uint64_t end = (field(last, 3).value - field(first, 3).value) / 8 * per_block +
                       (field(last, 0).value - field(last, 1).value) / size;
  add_sized({end - index, std::max(field(first, 3).gap, field(last, 3).gap)}, false, out, [&] {
    const Known<uint64_t> block = word_in(object, field(first, 3).value + index / per_block * 8);
    out.add(object.at(block.value + index++ % per_block * size, current.target().type));
    return static_cast<bool>(block);
  });
  return true;
}

// Nodes hold their links and then an element.
void add_nodes(const Object& object, Die element_type, uint64_t links_size, Known<uint64_t> count,
               Known<uint64_t> node, const std::function<Known<uint64_t>(uint64_t)>& next,
               ValuePrinter& out) {
  const bool is_map = underlying(object.type)
                          .name()
                          .substr(0, underlying(object.type).name().find('<'))
                          .ends_with("map");
  add_sized(count, is_map, out, [&] {
    const Object element = object.at(node.value + links_size, element_type);
    if (!node || !element_type || !element.storage.number(1) ||
        (is_map && !element.find("first", false)))
      return false;
    out.add(is_map ? element.find("first", false) : element);
    if (is_map) out.add(": ");
    if (is_map) out.add(element.find("second", false));
    node = next(node.value);
    return true;
  });
}

bool add_list(const Object& object, ValuePrinter& out) {
  const Object head = object.find("_M_next");
  const Object size = object.find("_M_size");
  if (!head || !size) return false;
  add_nodes(
      object, template_argument(object.definition(), 0), 16, size.integer(), head.storage.number(),
      [&](uint64_t node) { return word_in(object, node); }, out);
  return true;
}

bool add_hash_table(const Object& object, ValuePrinter& out) {
  const Object head = object.find("_M_before_begin");
  const Object size = object.find("_M_element_count");
  if (!head || !size) return false;
  add_nodes(
      object, template_argument(object.find("_M_h").definition(), 1), 8, size.integer(),
      head.storage.number(), [&](uint64_t node) { return word_in(object, node); }, out);
  return true;
}

Known<uint64_t> next_in_tree(const Object& object, uint64_t node) {
  constexpr uint64_t kParent = 8;
  constexpr uint64_t kLeft = 16;
  constexpr uint64_t kRight = 24;
  Known<uint64_t> next = word_in(object, node + kRight);
  const bool goes_down = next.value != 0;
  if (next && !goes_down) next = word_in(object, node + kParent);
  for (int height = 0; next && height < 128; ++height) {
    const Known<uint64_t> link = word_in(object, next.value + (goes_down ? kLeft : kRight));
    if (link && (goes_down ? link.value == 0 : link.value != node)) return next;
    node = next.value;
    next = goes_down || !link ? link : word_in(object, node + kParent);
  }
  return {0, Gap::not_recorded};
}

bool add_tree(const Object& object, ValuePrinter& out) {
  const Object leftmost = object.find("_M_left");
  const Object size = object.find("_M_node_count");
  if (!leftmost || !size) return false;
  add_nodes(
      object, template_argument(object.find("_M_t").definition(), 1), 32, size.integer(),
      leftmost.storage.number(), [&](uint64_t node) { return next_in_tree(object, node); }, out);
  return true;
}

bool add_optional(const Object& object, ValuePrinter& out) {
  const Object flag = either_member(object, "_M_engaged", "__engaged_");
  const Object value = either_member(object, "_M_value", "__val_");
  if (!flag || !value) return false;
  const Known<uint64_t> is_set = flag.integer();
  !is_set ? out.add(is_set.gap) : is_set.value == 0 ? out.add("nullopt") : out.add(value);
  return true;
}

// A class that is shown as the one member that matters.
bool add_wrapped(const Object& object, ValuePrinter& out) {
  constexpr job::Words kMembers = "_M_elems __elems_ _M_i _M_ptr __ptr_ _M_value c";
  const std::string_view name = kMembers.find(
      [&](std::string_view member) { return static_cast<bool>(object.find(member)); });
  if (!name.empty()) out.add_in_place(object.find(name));
  return !name.empty();
}

bool add_unique_pointer(const Object& object, ValuePrinter& out) {
  // Its tuple has the deleter in a base of its own, under the same name.
  for (const Die die : object.definition().children()) {
    if (die.tag() != dwarf::DW_TAG_typedef || die.name() != "pointer" || size_of(object.type) != 8)
      continue;
    out.add_in_place({die, object.storage, object.frame});
    return true;
  }
  return false;
}

}  // namespace

bool add_container(const Object& object, ValuePrinter& out) {
  constexpr std::pair<job::Words, bool (*)(const Object&, ValuePrinter&)> kPrinters[] = {
      {"basic_string", add_std_string},
      {"basic_string_view", add_string_view},
      {"vector", add_vector},
      {"span valarray", add_span},
      {"deque", add_deque},
      {"list", add_list},
      {"map multimap set multiset", add_tree},
      {"unordered_map unordered_multimap unordered_set unordered_multiset", add_hash_table},
      {"optional", add_optional},
      {"unique_ptr", add_unique_pointer},
      {"array atomic shared_ptr weak_ptr complex queue stack priority_queue", add_wrapped}};
  const Die type = underlying(object.type);
  for (const auto& [names, add] : kPrinters) {
    if (names.has(type.name().substr(0, type.name().find('<'))))
      return type.qualified_name().starts_with("std::") && add(object, out);
  }
  return false;
}

}  // namespace sonde::symbols
