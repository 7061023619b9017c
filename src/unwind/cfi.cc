#include "unwind/cfi.h"

namespace sonde::unwind {
namespace {

enum CfaOpcode : uint8_t {
  DW_CFA_nop = 0x00,
  DW_CFA_set_loc = 0x01,
  DW_CFA_advance_loc1 = 0x02,
  DW_CFA_advance_loc2 = 0x03,
  DW_CFA_advance_loc4 = 0x04,
  DW_CFA_offset_extended = 0x05,
  DW_CFA_restore_extended = 0x06,
  DW_CFA_undefined = 0x07,
  DW_CFA_same_value = 0x08,
  DW_CFA_register = 0x09,
  DW_CFA_remember_state = 0x0a,
  DW_CFA_restore_state = 0x0b,
  DW_CFA_def_cfa = 0x0c,
  DW_CFA_def_cfa_register = 0x0d,
  DW_CFA_def_cfa_offset = 0x0e,
  DW_CFA_def_cfa_expression = 0x0f,
  DW_CFA_expression = 0x10,
  DW_CFA_offset_extended_sf = 0x11,
  DW_CFA_def_cfa_sf = 0x12,
  DW_CFA_def_cfa_offset_sf = 0x13,
  DW_CFA_val_offset = 0x14,
  DW_CFA_val_offset_sf = 0x15,
  DW_CFA_val_expression = 0x16,
  DW_CFA_AARCH64_negate_ra_state_with_pc = 0x2c,
  DW_CFA_AARCH64_negate_ra_state = 0x2d,
  DW_CFA_GNU_args_size = 0x2e,
  DW_CFA_GNU_negative_offset_extended = 0x2f,
  // These keep their operand in the low six bits.
  DW_CFA_advance_loc = 0x40,
  DW_CFA_offset = 0x80,
  DW_CFA_restore = 0xc0,
};

class Interpreter {
 public:
  Interpreter(const Fde& fde, uint64_t address) : fde_(fde), address_(address), at_(fde.begin) {}

  bool decode(Row& row) {
    if (!run(fde_.common_program)) return false;
    initial_ = state_;
    if (!run(fde_.program) || fde_.return_register >= kRegisterCount) return false;
    row = {fde_.program.start,
           state_.cfa_is_expression ? state_.cfa_expression : state_.cfa_offset,
           state_.cfa_is_expression,
           state_.cfa_register,
           static_cast<uint8_t>(fde_.return_register),
           fde_.is_signal_return};
    for (const Rule& rule : state_.rules) {
      if (rule.kind != Rule::same) row.add(rule.number, rule.kind, rule.value);
    }
    return true;
  }

 private:
  struct State {
    int32_t cfa_offset = 0;
    int32_t cfa_expression = 0;
    bool cfa_is_expression = false;
    uint8_t cfa_register = kRegisterCount;
    std::array<Rule, kRegisterCount> rules = {};
  };

  bool run(const Block& program) {
    block_ = program;
    while (!block_.cursor.at_end() && at_ <= address_) step(block_.cursor);
    return block_.cursor.ok();
  }

  void step(Cursor& in) {
    const uint8_t opcode = in.u8();
    const uint8_t low = opcode & 0x3f;
    switch (opcode >= DW_CFA_advance_loc ? opcode - low : opcode) {
      case DW_CFA_advance_loc: at_ += low * fde_.code_alignment; break;
      case DW_CFA_advance_loc1: at_ += in.u8() * fde_.code_alignment; break;
      case DW_CFA_advance_loc2: at_ += in.u16() * fde_.code_alignment; break;
      case DW_CFA_advance_loc4: at_ += in.u32() * fde_.code_alignment; break;
      case DW_CFA_set_loc: at_ = block_.pointer(fde_.pointer_encoding); break;
      case DW_CFA_offset: define(low, Rule::at_offset, factored(in.uleb())); break;
      case DW_CFA_restore: restore(low); break;
      case DW_CFA_remember_state: remember(); break;
      case DW_CFA_restore_state: recall(); break;
      case DW_CFA_def_cfa_register: set_cfa_register(in.uleb()); break;
      case DW_CFA_def_cfa: set_cfa_register(in.uleb()); [[fallthrough]];
      case DW_CFA_def_cfa_offset: state_.cfa_offset = static_cast<int32_t>(in.uleb()); break;
      case DW_CFA_def_cfa_sf: set_cfa_register(in.uleb()); [[fallthrough]];
      case DW_CFA_def_cfa_offset_sf: state_.cfa_offset = factored(in.sleb()); break;
      case DW_CFA_def_cfa_expression:
        state_.cfa_is_expression = true;
        state_.cfa_expression = expression();
        break;
      case DW_CFA_GNU_args_size: in.uleb(); break;
      // Signatures are removed from every return address, so their state needs no tracking.
      case DW_CFA_AARCH64_negate_ra_state:
      case DW_CFA_AARCH64_negate_ra_state_with_pc:
      case DW_CFA_nop: break;
      default: step_register(opcode, in.uleb(), in);
    }
  }

  void step_register(uint8_t opcode, uint64_t number, Cursor& in) {
    switch (opcode) {
      case DW_CFA_offset_extended: define(number, Rule::at_offset, factored(in.uleb())); break;
      case DW_CFA_offset_extended_sf: define(number, Rule::at_offset, factored(in.sleb())); break;
      case DW_CFA_GNU_negative_offset_extended:
        define(number, Rule::at_offset, factored(0 - in.uleb()));
        break;
      case DW_CFA_val_offset: define(number, Rule::is_offset, factored(in.uleb())); break;
      case DW_CFA_val_offset_sf: define(number, Rule::is_offset, factored(in.sleb())); break;
      case DW_CFA_register:
        define(number, Rule::in_register, static_cast<int32_t>(in.uleb()));
        break;
      case DW_CFA_expression: define(number, Rule::at_expression, expression()); break;
      case DW_CFA_val_expression: define(number, Rule::is_expression, expression()); break;
      case DW_CFA_undefined: define(number, Rule::undefined, 0); break;
      case DW_CFA_same_value: define(number, Rule::same, 0); break;
      case DW_CFA_restore_extended: restore(number); break;
      default: in.fail();
    }
  }

  int32_t factored(uint64_t offset) const {
    return static_cast<int32_t>(offset * static_cast<uint64_t>(fde_.data_alignment));
  }

  int32_t expression() {
    const auto place = static_cast<int32_t>(block_.address() - fde_.program.start);
    block_.cursor.skip(block_.cursor.uleb());
    return place;
  }

  void set_cfa_register(uint64_t number) {
    state_.cfa_is_expression = false;
    state_.cfa_register = number < kRegisterCount ? number : kRegisterCount;
  }

  // Vector registers play no part in finding frames.
  void define(uint64_t number, Rule::Kind kind, int32_t value) {
    if (number < kRegisterCount) state_.rules[number] = {value, kind, static_cast<uint8_t>(number)};
  }

  void restore(uint64_t number) {
    if (number < kRegisterCount) state_.rules[number] = initial_.rules[number];
  }

  void remember() {
    if (depth_ == remembered_.size()) return block_.cursor.fail();
    remembered_[depth_++] = state_;
  }

  void recall() {
    if (depth_ == 0) return block_.cursor.fail();
    state_ = remembered_[--depth_];
  }

  const Fde& fde_;
  uint64_t address_;
  uint64_t at_;
  Block block_;
  State state_;
  State initial_;
  std::array<State, 8> remembered_;
  size_t depth_ = 0;
};

}  // namespace

bool decode_row(const Fde& fde, uint64_t address, Row& row) {
  return Interpreter(fde, address).decode(row);
}

}  // namespace sonde::unwind
