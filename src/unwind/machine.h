// The registers of the machines that sonde unwinds, whatever the host is.
#pragma once

#include <elf.h>

#include "record/format.h"

namespace sonde::unwind {

using record::End;
using record::Frame;
using record::Registers;

constexpr unsigned kRegisterCount = std::tuple_size_v<decltype(Registers::values)>;

constexpr uint64_t bit(unsigned number) { return uint64_t{1} << number; }

inline bool is_known(const Registers& registers, uint64_t number) {
  return number < kRegisterCount && (registers.known & bit(number)) != 0;
}

inline void set(Registers& registers, unsigned number, uint64_t value) {
  registers.values[number] = value;
  registers.known |= bit(number);
}

// Registers are named by their DWARF numbers.
struct Machine {
  uint16_t elf_machine;
  uint8_t pc;
  uint8_t sp;
  uint8_t fp;
  uint64_t callee_saved;                  // A bit for each.
  uint64_t address_mask;                  // Removes the signature from a signed return address.
  std::array<uint8_t, 6> call_arguments;  // Of a system call.

  bool is_x86() const { return elf_machine == EM_X86_64; }
};

inline constexpr Machine kX86 = {
    EM_X86_64, 16, 7, 6, bit(3) | bit(6) | (uint64_t{0xf} << 12), ~0UL, {5, 4, 1, 10, 8, 9}};
inline constexpr Machine kArm = {EM_AARCH64,        32, 31, 29, uint64_t{0x7ff} << 19, bit(48) - 1,
                                 {0, 1, 2, 3, 4, 5}};
constexpr uint8_t kArmLink = 30;

// The DWARF number of each register in the kernel's x86-64 signal context, in its order.
constexpr std::array<uint8_t, 17> kX86ContextOrder = {8, 9, 10, 11, 12, 13, 14, 15, 5,
                                                      4, 6, 3,  1,  0,  2,  7,  16};

#if defined(__x86_64__)
inline constexpr const Machine& kHost = kX86;
#else
inline constexpr const Machine& kHost = kArm;
#endif

// Null for any other machine.
inline const Machine* find_machine(uint16_t elf_machine) {
  if (elf_machine == EM_X86_64) return &kX86;
  return elf_machine == EM_AARCH64 ? &kArm : nullptr;
}

}  // namespace sonde::unwind
