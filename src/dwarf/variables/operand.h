// A number on the stack of a DWARF expression, which may have a base type.
#pragma once

#include "dwarf/variables/die.h"

namespace sonde::dwarf {

struct Operand {
  enum Kind : uint8_t { generic, signed_integer, unsigned_integer, floating };

  uint64_t bits = 0;  // A signed one is extended.
  Kind kind = generic;
  uint8_t size = 8;
};

// These are absent for what has no result, and for types of more than 8 bytes. A null type is the
// generic one.
std::optional<Operand> with_type(uint64_t bits, Die type);
std::optional<Operand> converted(Operand operand, Die type);
std::optional<Operand> unary(uint8_t opcode, Operand operand);
std::optional<Operand> binary(uint8_t opcode, Operand left, Operand right);

uint64_t sign_extended(uint64_t bits, uint64_t bit_count);

}  // namespace sonde::dwarf
