// The operations of DWARF's expressions, which unwind tables and variables' locations share.
#pragma once

#include <cstdint>
#include <optional>

namespace sonde::unwind {

// clang-format off
enum ExpressionOpcode : uint8_t {
  DW_OP_addr = 0x03, DW_OP_deref = 0x06, DW_OP_const1u = 0x08, DW_OP_const1s, DW_OP_const2u,
  DW_OP_const2s, DW_OP_const4u, DW_OP_const4s, DW_OP_const8u, DW_OP_const8s, DW_OP_constu,
  DW_OP_consts, DW_OP_dup, DW_OP_drop, DW_OP_over, DW_OP_pick, DW_OP_swap, DW_OP_rot,
  DW_OP_abs = 0x19, DW_OP_and, DW_OP_div, DW_OP_minus, DW_OP_mod, DW_OP_mul, DW_OP_neg, DW_OP_not,
  DW_OP_or, DW_OP_plus, DW_OP_plus_uconst, DW_OP_shl, DW_OP_shr, DW_OP_shra, DW_OP_xor, DW_OP_bra,
  DW_OP_eq, DW_OP_ge, DW_OP_gt, DW_OP_le, DW_OP_lt, DW_OP_ne, DW_OP_skip, DW_OP_lit0,
  DW_OP_reg0 = 0x50, DW_OP_breg0 = 0x70, DW_OP_regx = 0x90, DW_OP_fbreg, DW_OP_bregx, DW_OP_piece,
  DW_OP_deref_size, DW_OP_nop = 0x96, DW_OP_push_object_address, DW_OP_call2, DW_OP_call4,
  DW_OP_call_ref, DW_OP_form_tls_address, DW_OP_call_frame_cfa, DW_OP_bit_piece,
  DW_OP_implicit_value, DW_OP_stack_value, DW_OP_implicit_pointer, DW_OP_addrx, DW_OP_constx,
  DW_OP_entry_value, DW_OP_const_type, DW_OP_regval_type, DW_OP_deref_type, DW_OP_convert = 0xa8,
  DW_OP_reinterpret, DW_OP_GNU_push_tls_address = 0xe0, DW_OP_GNU_uninit = 0xf0,
  DW_OP_GNU_implicit_pointer = 0xf2, DW_OP_GNU_entry_value, DW_OP_GNU_const_type,
  DW_OP_GNU_regval_type, DW_OP_GNU_deref_type, DW_OP_GNU_convert, DW_OP_GNU_reinterpret = 0xf9,
  DW_OP_GNU_parameter_ref, DW_OP_GNU_addr_index, DW_OP_GNU_const_index, DW_OP_GNU_variable_value,
};
// clang-format on

// Absent for a division by zero, and for an operation that does not take two numbers.
inline std::optional<uint64_t> combine(uint8_t opcode, uint64_t a, uint64_t b) {
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  if ((opcode == DW_OP_div || opcode == DW_OP_mod) && b == 0) return std::nullopt;
  switch (opcode) {
    case DW_OP_and: return a & b;
    case DW_OP_div: return signed_b == -1 ? 0 - a : signed_a / signed_b;
    case DW_OP_minus: return a - b;
    case DW_OP_mod: return a % b;
    case DW_OP_mul: return a * b;
    case DW_OP_or: return a | b;
    case DW_OP_plus: return a + b;
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_shra: return signed_a >> (b < 64 ? b : 63);
    case DW_OP_xor: return a ^ b;
    case DW_OP_eq: return a == b;
    case DW_OP_ge: return signed_a >= signed_b;
    case DW_OP_gt: return signed_a > signed_b;
    case DW_OP_le: return signed_a <= signed_b;
    case DW_OP_lt: return signed_a < signed_b;
    case DW_OP_ne: return a != b;
    default: return std::nullopt;
  }
}

}  // namespace sonde::unwind
