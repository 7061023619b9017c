#include "unwind/cpp_exception.h"

#include "unwind/eh_frame.h"
#include "unwind/instructions.h"

namespace sonde::unwind {
namespace {

// From the unwinder's header, which the thrown object follows.
constexpr uint64_t kObjectBehind = 32;
constexpr uint64_t kHandlersBefore = 40;
constexpr uint64_t kTypeBefore = 80;

constexpr uint64_t kGnuClass = 0x474e5543432b2b00;   // "GNUCC++"
constexpr uint64_t kLlvmClass = 0x434c4e47432b2b00;  // "CLNGC++"

// 0 unless `header` is that of a caught exception. The runtime catches one before it terminates.
uint64_t thrown_object(AddressSpace& space, uint64_t header) {
  // Most words lead to other memory, which a running thread may be freeing.
  std::array<uint8_t, 8> first = {};
  if (header % 16 != 0 || !space.is_plain_memory(header) || !space.copy(header, first)) return 0;
  const uint64_t kind = Cursor(first).u64();
  const bool is_gnu = kind >> 1 == kGnuClass >> 1;
  if ((!is_gnu && kind >> 1 != kLlvmClass >> 1) ||
      space.peek<int32_t>(header - kHandlersBefore) == 0)
    return 0;
  // std::rethrow_exception throws a header that points to the object.
  const uint64_t object = (kind & 1) != 0 ? space.peek(header - kTypeBefore - (is_gnu ? 0 : 8))
                                          : header + kObjectBehind;
  const auto references =
      space.peek<uint32_t>(object - kObjectBehind - kTypeBefore - (is_gnu ? 16 : 8));
  return references >= 1 && references < 256 ? object : 0;
}

std::string_view message_at(AddressSpace& space, uint64_t address) {
  const std::string_view text =
      space.is_plain_memory(address) ? space.string_at(address, 2048) : "";
  const auto is_ascii = [](char c) { return (c >= ' ' && c < 127) || c == '\n' || c == '\t'; };
  const auto is_text = [&](char c) { return is_ascii(c) || (c & 0x80) != 0; };
  // A pointer has up to six bytes that may look like text.
  const bool is_plausible = text.size() > 6
                                ? std::ranges::all_of(text, is_text)
                                : text.size() > 1 && std::ranges::all_of(text, is_ascii);
  return is_plausible ? text : "";
}

// The text that a what() of a few instructions returns.
std::string_view literal_message(AddressSpace& space, const Machine& machine, uint64_t object,
                                 uint64_t type) {
  constexpr uint64_t kLongestWhat = 48;
  const uint64_t table = space.peek(object);
  const uint64_t what = space.peek(table - 8) == type ? space.peek(table + 16) : 0;
  const Module* module = space.module_at(what);
  Fde fde;
  if (module == nullptr || !find_fde(space, *module, what, fde) || fde.end - what > kLongestWhat)
    return {};
  DataReferences references(machine, space.view(what, fde.end - what), what);
  return message_at(space, references.next());
}

// The first string that the object holds, which in the standard's classes is what() returns. Its
// size is taken from the allocator's word in front of it.
std::string_view held_message(AddressSpace& space, uint64_t object) {
  constexpr uint64_t kHeader = kObjectBehind + kTypeBefore + 16;
  const uint64_t room = align_down(space.peek(object - kHeader - 8), 16) - kHeader - 16;
  for (uint64_t offset = 0; offset < (room < 1024 ? std::max<uint64_t>(room, 8) : 16);
       offset += 8) {
    const std::string_view text = message_at(space, space.peek(object + offset));
    if (!text.empty()) return text;
  }
  return {};
}

uint64_t search_frame(AddressSpace& space, const Registers& registers, uint64_t begin,
                      uint64_t end) {
  const auto object_at = [&](uint64_t word) {
    const uint64_t object = thrown_object(space, word);
    return object != 0 ? object : thrown_object(space, word - kObjectBehind);
  };
  for (unsigned number = 0; number < kRegisterCount; ++number) {
    if (const uint64_t object =
            is_known(registers, number) ? object_at(registers.values[number]) : 0)
      return object;
  }
  for (uint64_t slot = end - std::min<uint64_t>(end - begin, 2048); slot < end; slot += 8) {
    if (const uint64_t object = object_at(space.peek(slot))) return object;
  }
  return 0;
}

}  // namespace

CppException find_cpp_exception(AddressSpace& space, const Machine& machine, Unwinder unwinder) {
  constexpr int kMostSearched = 24;
  uint64_t object = 0;
  for (int depth = 0; object == 0; ++depth) {
    const Registers registers = unwinder.registers();
    if (depth == kMostSearched || !unwinder.step()) return {};
    object = search_frame(space, registers, registers.values[machine.sp], unwinder.frame().sp);
  }
  const uint64_t type = space.peek(object - kObjectBehind - kTypeBefore);
  std::string_view message = literal_message(space, machine, object, type);
  if (message.empty()) message = held_message(space, object);
  return {space.string_at(space.peek(type + 8) & machine.address_mask, 512), message};
}

}  // namespace sonde::unwind
