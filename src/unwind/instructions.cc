#include "unwind/instructions.h"

#include <utility>

namespace sonde::unwind {
namespace {

using namespace std::string_view_literals;

// The length of an x86-64 "call r/m" from its opcode on, or 0 if this is none.
size_t indirect_call_length(Cursor code) {
  const uint8_t opcode = code.u8();
  const uint8_t modrm = code.u8();
  const uint8_t mode = modrm >> 6;
  if (opcode != 0xff || (modrm & 0x38) != 0x10) return 0;
  if (mode == 3) return 2;
  const bool has_index = (modrm & 7) == 4;
  const uint8_t base = (has_index ? code.u8() : modrm) & 7;
  const bool is_wide = mode == 2 || (mode == 0 && base == 5);
  return (has_index ? 3 : 2) + (is_wide ? 4 : mode);
}

std::optional<int32_t> pushed_by_x86_stub(std::string_view stub, size_t offset) {
  // The first stub pushes the link map, on top of the number that the others pushed.
  if (stub.starts_with("\xff\x35")) return offset == 0 ? 8 : 16;
  size_t at = stub.starts_with("\xf3\x0f\x1e\xfa") ? 4 : 0;  // endbr64
  if (stub[at] == '\xf2') ++at;                              // bnd
  const bool jumps = stub[at] == '\xff' && stub[at + 1] == '\x25';
  if (jumps) at += 6;
  if (stub[at] == '\x68') return offset > at ? 8 : 0;  // push
  return jumps ? std::optional(0) : std::nullopt;
}

std::optional<int32_t> pushed_by_arm_stub(uint32_t instruction) {
  // Stubs and veneers, and next to nothing else, work in x16 and x17.
  const bool is_stub = (instruction & 0x9f00001f) == 0x90000010 ||  // adrp x16
                       (instruction & 0xffc003ff) == 0xf9400211 ||  // ldr x17, [x16, ...]
                       (instruction & 0xffc003ff) == 0x91000210 ||  // add x16, x16, ...
                       (instruction & 0xffffffdf) == 0xd61f0200;    // br x16 or x17
  return is_stub ? std::optional(0) : std::nullopt;
}

}  // namespace

bool ends_in_call(const Machine& machine, Bytes before) {
  if (before.size() != kLongestCall) return false;
  if (!machine.is_x86()) {
    const uint32_t instruction = Cursor(before.last(4)).u32();
    return (instruction & 0xfc000000) == 0x94000000 ||  // bl
           (instruction & 0xfefff000) == 0xd63f0000;    // blr, authenticated or not
  }
  for (size_t length = 2; length <= kLongestCall; ++length) {
    if (indirect_call_length(Cursor(before.last(length))) == length) return true;
  }
  return before[kLongestCall - 5] == 0xe8;
}

bool is_signal_return(const Machine& machine, Bytes code) {
  // Each loads the number of rt_sigreturn and enters the kernel.
  return as_text(code).starts_with(machine.is_x86() ? "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv
                                                    : "\x68\x11\x80\xd2\x01\0\0\xd4"sv);
}

std::optional<int32_t> pushed_by_stub(const Machine& machine, Bytes stub, uint64_t pc) {
  if (!machine.is_x86()) return pushed_by_arm_stub(Cursor(stub).u32());
  return stub.size() == 16 ? pushed_by_x86_stub(as_text(stub), pc % 16) : std::nullopt;
}

uint64_t DataReferences::next() {
  if (!machine_.is_x86()) return next_on_arm();
  while (offset_ + 5 <= code_.size()) {
    const bool is_relative_to_pc = (code_[offset_++] & 0xc7) == 0x05;
    if (is_relative_to_pc) return address_ + offset_ + 4 + Cursor(code_, offset_).read<int32_t>();
  }
  return 0;
}

uint64_t DataReferences::next_on_arm() {
  while (offset_ + 4 <= code_.size()) {
    const uint32_t word = Cursor(code_, offset_).u32();
    const uint64_t pc = address_ + std::exchange(offset_, offset_ + 4);
    const uint64_t page = pages_[word >> 5 & 31];
    const uint64_t immediate = word >> 10 & 0xfff;
    if ((word & 0x9f000000) == 0x90000000) {
      const int64_t pages =
          static_cast<int32_t>((word >> 5 & 0x7ffff) << 13 | (word >> 29 & 3) << 11);
      pages_[word & 31] = align_down(pc, 4096) + 2 * pages;
    } else if (page != 0 && (word & 0xffc00000) == 0x91000000) {  // add
      return page + immediate;
    } else if (page != 0 && (word & 0x3b000000) == 0x39000000) {  // ldr and str
      return page + (immediate << (word >> 30));
    }
  }
  return 0;
}

}  // namespace sonde::unwind
