#pragma once

#include "unwind/machine.h"

namespace sonde::stacks {

// From the kernel's general register set, which ptrace gives and core dumps hold.
inline record::Registers from_register_set(const unwind::Machine& machine, Bytes set) {
  // For each DWARF number, its place in x86-64's user_regs_struct.
  constexpr std::array<uint8_t, 17> kX86Places = {10, 12, 11, 5, 13, 14, 4, 19, 9,
                                                  8,  7,  6,  3, 2,  1,  0, 16};
  record::Registers registers;
  for (unsigned number = 0; number <= machine.pc; ++number) {
    Cursor cursor(set, 8 * (machine.is_x86() ? kX86Places[number] : number));
    const uint64_t value = cursor.u64();
    if (!cursor.ok()) return {};
    unwind::set(registers, number, value);
  }
  return registers;
}

}  // namespace sonde::stacks
