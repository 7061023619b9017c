#include "dwarf/variables/operand.h"

#include <bit>
#include <cmath>

#include "unwind/operations.h"

namespace sonde::dwarf {
namespace {

using enum unwind::ExpressionOpcode;

uint64_t low_bytes(uint64_t bits, uint8_t size) {
  return size >= 8 ? bits : bits & ((uint64_t{1} << 8 * size) - 1);
}

Operand narrowed(uint64_t bits, Operand like) {
  like.bits = like.kind == Operand::signed_integer ? sign_extended(bits, uint64_t{8} * like.size)
                                                   : low_bytes(bits, like.size);
  return like;
}

double real_of(Operand operand) {
  if (operand.kind == Operand::signed_integer)
    return static_cast<double>(static_cast<int64_t>(operand.bits));
  if (operand.kind != Operand::floating) return static_cast<double>(operand.bits);
  return operand.size == 4 ? std::bit_cast<float>(static_cast<uint32_t>(operand.bits))
                           : std::bit_cast<double>(operand.bits);
}

Operand from_real(double number, Operand like) {
  like.bits = like.size == 4 ? std::bit_cast<uint32_t>(static_cast<float>(number))
                             : std::bit_cast<uint64_t>(number);
  return like;
}

template <typename Number>
std::optional<Operand> compared(uint8_t opcode, Number a, Number b) {
  switch (opcode) {
    case DW_OP_eq: return Operand{a == b};
    case DW_OP_ne: return Operand{a != b};
    case DW_OP_ge: return Operand{a >= b};
    case DW_OP_gt: return Operand{a > b};
    case DW_OP_le: return Operand{a <= b};
    case DW_OP_lt: return Operand{a < b};
    default: return std::nullopt;
  }
}

std::optional<Operand> binary_real(uint8_t opcode, Operand left, Operand right) {
  const double a = real_of(left);
  const double b = real_of(right);
  switch (opcode) {
    case DW_OP_plus: return from_real(a + b, left);
    case DW_OP_minus: return from_real(a - b, left);
    case DW_OP_mul: return from_real(a * b, left);
    case DW_OP_div: return from_real(a / b, left);
    default: return compared(opcode, a, b);
  }
}

}  // namespace

uint64_t sign_extended(uint64_t bits, uint64_t bit_count) {
  if (bit_count == 0 || bit_count >= 64) return bits;
  return static_cast<int64_t>(bits << (64 - bit_count)) >> (64 - bit_count);
}

std::optional<Operand> with_type(uint64_t bits, Die type) {
  if (!type) return Operand{bits};
  const uint64_t size = type[DW_AT_byte_size].number;
  const uint64_t encoding = type[DW_AT_encoding].number;
  const Operand::Kind kind = encoding == DW_ATE_float ? Operand::floating
                             : encoding == DW_ATE_signed || encoding == DW_ATE_signed_char
                                 ? Operand::signed_integer
                                 : Operand::unsigned_integer;
  if (size == 0 || size > 8 || (kind == Operand::floating && size != 4 && size != 8))
    return std::nullopt;
  return narrowed(bits, {0, kind, static_cast<uint8_t>(size)});
}

std::optional<Operand> converted(Operand operand, Die type) {
  const std::optional<Operand> like = with_type(0, type);
  if (!like) return std::nullopt;
  if (like->kind == Operand::floating) return from_real(real_of(operand), *like);
  if (operand.kind != Operand::floating) return narrowed(operand.bits, *like);
  if (!(std::abs(real_of(operand)) < 9e18)) return std::nullopt;
  return narrowed(static_cast<int64_t>(real_of(operand)), *like);
}

std::optional<Operand> unary(uint8_t opcode, Operand operand) {
  if (operand.kind == Operand::floating) {
    if (opcode == DW_OP_not) return std::nullopt;
    return from_real(opcode == DW_OP_neg ? -real_of(operand) : std::abs(real_of(operand)), operand);
  }
  const bool negates = opcode == DW_OP_neg || static_cast<int64_t>(operand.bits) < 0;
  return narrowed(opcode == DW_OP_not ? ~operand.bits
                  : negates           ? 0 - operand.bits
                                      : operand.bits,
                  operand);
}

std::optional<Operand> binary(uint8_t opcode, Operand left, Operand right) {
  if (left.kind == Operand::floating || right.kind == Operand::floating)
    return left.kind == right.kind ? binary_real(opcode, left, right) : std::nullopt;
  if (left.kind == Operand::unsigned_integer) {
    if (const std::optional<Operand> truth = compared(opcode, left.bits, right.bits)) return truth;
    if (opcode == DW_OP_div && right.bits != 0) return narrowed(left.bits / right.bits, left);
  }
  if (left.kind == Operand::signed_integer && opcode == DW_OP_mod) {
    const std::optional<uint64_t> quotient = unwind::combine(DW_OP_div, left.bits, right.bits);
    return quotient ? std::optional(narrowed(left.bits - *quotient * right.bits, left))
                    : std::nullopt;
  }
  const uint64_t a = opcode == DW_OP_shr    ? low_bytes(left.bits, left.size)
                     : opcode == DW_OP_shra ? sign_extended(left.bits, uint64_t{8} * left.size)
                                            : left.bits;
  const std::optional<uint64_t> result = unwind::combine(opcode, a, right.bits);
  if (!result) return std::nullopt;
  return opcode >= DW_OP_eq ? Operand{*result} : narrowed(*result, left);
}

}  // namespace sonde::dwarf
