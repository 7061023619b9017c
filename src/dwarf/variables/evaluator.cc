#include "dwarf/variables/evaluator.h"

#include "dwarf/variables/call_sites.h"
#include "dwarf/variables/location_list.h"
#include "dwarf/variables/operand.h"
#include "dwarf/variables/types.h"
#include "record/values.h"
#include "unwind/operations.h"

namespace sonde::dwarf {
namespace {

using enum unwind::ExpressionOpcode;

// Shared by an expression and all that it leads to.
struct Effort {
  int steps_left = 4000;
  int depth = 0;
};

Storage storage_of(Die variable, const Frame& frame, Effort& effort);

Storage register_storage(const Frame& frame, uint64_t number) {
  constexpr uint64_t kSize = record::FrameState::kVectorSize;
  const bool is_x86 = frame.machine->is_x86();
  const uint64_t vector = number - (is_x86 ? 17 : 64);
  if (number <= frame.machine->pc) {
    return unwind::is_known(frame.registers, number)
               ? Storage(bytes_of(frame.registers.values[number]))
               : Storage();
  }
  if (vector < frame.vectors.size() / kSize)
    return Storage(frame.vectors.subspan(vector * kSize, kSize));
  return Storage(frame.is_interrupted || !is_x86 ? Gap::not_recorded : Gap::optimized_out);
}

class Evaluation {
 public:
  Evaluation(const Frame& frame, Unit* unit, Effort& effort, std::optional<uint64_t> object = {})
      : frame_(frame), unit_(unit), effort_(effort), object_(object) {
    ++effort_.depth;
  }
  Evaluation(const Evaluation&) = delete;
  ~Evaluation() { --effort_.depth; }

  Storage location(Bytes code) {
    constexpr int kDeepest = 24;
    if (code.empty() || effort_.depth > kDeepest) return Storage();
    code_ = code;
    for (in_ = Cursor(code); !in_.at_end();) {
      if (--effort_.steps_left < 0) return Storage();
      step(in_.u8());
    }
    if (!in_.ok()) return Storage();
    return cells_.empty() ? take_piece() : Storage(std::move(cells_));
  }

  // Of an expression that computes a number, or that names the register which has it.
  Known<uint64_t> value(Bytes code) {
    const Storage storage = location(code);
    return storage.address() ? Known<uint64_t>{*storage.address()} : storage.number();
  }

  void push(std::optional<Operand> operand) {
    if (!operand) lose(Gap::optimized_out);
    stack_.push_back(operand.value_or(Operand()));
  }

 private:
  void push(uint64_t number) { push(Operand{number}); }
  void push(Known<uint64_t> number, Die type = {}) {
    lose(number.gap);
    push(with_type(number.value, type));
  }

  // The rest of the piece is still read, since other pieces may follow.
  void lose(Gap gap) { gap_ = gap_ == Gap::none ? gap : gap_; }

  Operand& at(size_t from_top) {
    if (from_top < stack_.size()) return stack_[stack_.size() - 1 - from_top];
    in_.fail();
    return spare_;
  }

  Operand pop() {
    const Operand top = at(0);
    if (!stack_.empty()) stack_.pop_back();
    return top;
  }

  Dies& dies() const { return frame_.scopes.back().dies(); }
  Die die_in_unit(uint64_t offset) const {
    return dies().referred_to({{DW_FORM_ref_udata, offset}, unit_});
  }
  Die next_die_in_file() {
    return dies().referred_to(
        {{DW_FORM_ref_addr, in_.sized(unit_->encoding().offset_size)}, unit_});
  }
  Die next_type() {
    const uint64_t offset = in_.uleb();
    return offset == 0 ? Die() : die_in_unit(offset);
  }

  Storage take_piece() {
    Storage piece = gap_ != Gap::none ? Storage(gap_)
                    : named_          ? *named_
                    : stack_.empty()  ? Storage()
                                      : Storage(*frame_.memory, stack_.back().bits);
    gap_ = Gap::none;
    named_.reset();
    stack_.clear();
    return piece;
  }

  void add_piece(uint64_t size, bool is_whole_bytes = true) {
    constexpr uint64_t kLargestComposite = 4096;
    const Storage piece = take_piece();
    if (size > kLargestComposite - cells_.size()) return in_.fail();
    for (uint64_t i = 0; i < size; ++i) {
      const Known<uint64_t> byte = (piece + i).number(1);
      cells_.push_back(
          {static_cast<uint8_t>(byte.value), is_whole_bytes ? byte.gap : Gap::optimized_out});
    }
  }

  void add_bit_piece() {
    const uint64_t bits = in_.uleb();
    const uint64_t offset = in_.uleb();
    if (bits % 8 != 0) return in_.fail();
    add_piece(bits / 8, offset == 0);
  }

  void push_sum(Known<uint64_t> base) {
    base.value += in_.sleb();
    push(base);
  }

  Known<uint64_t> frame_base() {
    const Datum base = frame_.scopes.back().own(DW_AT_frame_base);
    return Evaluation(frame_, base.unit, effort_).value(expression_at(base, frame_.pc()));
  }

  Die call_site() {
    return call_site_of(frame_, [&](const Datum& target) {
      return Evaluation(*frame_.caller, target.unit, effort_).value(target.block);
    });
  }

  Known<uint64_t> passed(Die argument, Attribute standard, Attribute early) {
    const Datum datum = argument.own(standard) ? argument.own(standard) : argument.own(early);
    if (!datum) return {0, Gap::optimized_out};
    return Evaluation(*frame_.caller, datum.unit, effort_).value(datum.block);
  }

  // Of a register, or of what one pointed to.
  void push_entry_value() {
    Cursor inner(in_.bytes(in_.uleb()));
    const Bytes code = Cursor(inner).bytes(inner.remaining());
    const uint8_t opcode = inner.u8();
    if (const std::optional<uint64_t> number = register_named_by(code)) {
      inner.uleb();
      const bool has_type = opcode == DW_OP_regval_type || opcode == DW_OP_GNU_regval_type;
      return push(
          passed(argument_in(call_site(), *number), DW_AT_call_value, DW_AT_GNU_call_site_value),
          has_type ? die_in_unit(inner.uleb()) : Die());
    }
    const bool is_pointee =
        opcode >= DW_OP_breg0 && opcode < DW_OP_regx && inner.sleb() == 0 && !inner.at_end();
    push(passed(is_pointee ? argument_in(call_site(), opcode - DW_OP_breg0) : Die(),
                DW_AT_call_data_value, DW_AT_GNU_call_site_data_value));
  }

  void push_variable(Die variable) {
    Known<uint64_t> number = storage_of(variable, frame_, effort_).number(size_of(variable.type()));
    number.value =
        sign_extended(number.value, is_signed(variable.type()) ? 8 * size_of(variable.type()) : 64);
    push(number);
  }

  void name_implicit_pointer() {
    const Die target = next_die_in_file();
    const Storage storage = storage_of(target, frame_, effort_);
    named_ = Storage::pointing_to(storage + in_.sleb());
  }

  void jump_if(bool condition) {
    const auto distance = in_.read<int16_t>();
    if (condition && in_.ok()) in_ = Cursor(code_, in_.offset() + distance);
  }

  void step(uint8_t opcode) {
    if (opcode >= DW_OP_lit0 && opcode < DW_OP_reg0) return push(uint64_t{opcode} - DW_OP_lit0);
    if (opcode >= DW_OP_breg0 && opcode < DW_OP_regx)
      return push_sum(register_storage(frame_, opcode - DW_OP_breg0).number());
    if (opcode >= DW_OP_reg0 && opcode < DW_OP_breg0) {
      named_ = register_storage(frame_, opcode - DW_OP_reg0);
    } else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
      const uint64_t size = uint64_t{1} << (opcode - DW_OP_const1u) / 2;
      push(sign_extended(in_.sized(size), opcode % 2 != 0 ? 8 * size : 64));
    } else if (!step_in_frame(opcode) && !step_with_type(opcode) && !end_piece(opcode)) {
      step_on_stack(opcode);
    }
  }

  bool step_in_frame(uint8_t opcode) {
    switch (opcode) {
      case DW_OP_addr: push(in_.sized(unit_->encoding().address_size) + frame_.bias); break;
      case DW_OP_addrx:
      case DW_OP_GNU_addr_index: push(unit_->indexed_address(in_.uleb()) + frame_.bias); break;
      case DW_OP_constx:
      case DW_OP_GNU_const_index: push(unit_->indexed_address(in_.uleb())); break;
      case DW_OP_fbreg: push_sum(frame_base()); break;
      case DW_OP_bregx: push_sum(register_storage(frame_, in_.uleb()).number()); break;
      case DW_OP_call_frame_cfa:
        push({frame_.cfa, frame_.cfa != 0 ? Gap::none : Gap::not_recorded});
        break;
      case DW_OP_push_object_address:
        push({object_.value_or(0), object_ ? Gap::none : Gap::optimized_out});
        break;
      case DW_OP_deref: push(Storage(*frame_.memory, pop().bits).number()); break;
      case DW_OP_deref_size: push(Storage(*frame_.memory, pop().bits).number(in_.u8())); break;
      case DW_OP_form_tls_address:
      case DW_OP_GNU_push_tls_address: lose(Gap::not_recorded); break;
      case DW_OP_entry_value:
      case DW_OP_GNU_entry_value: push_entry_value(); break;
      case DW_OP_GNU_parameter_ref:
        push(passed(argument_for(call_site(), die_in_unit(in_.u32())), DW_AT_call_value,
                    DW_AT_GNU_call_site_value));
        break;
      case DW_OP_GNU_variable_value: push_variable(next_die_in_file()); break;
      default: return false;
    }
    return true;
  }

  bool step_with_type(uint8_t opcode) {
    switch (opcode) {
      case DW_OP_const_type:
      case DW_OP_GNU_const_type: {
        const Die type = next_type();
        const Bytes bytes = in_.bytes(in_.u8());
        push(Storage(bytes).number(bytes.size()), type);
        break;
      }
      case DW_OP_regval_type:
      case DW_OP_GNU_regval_type: {
        const Known<uint64_t> bits = register_storage(frame_, in_.uleb()).number();
        push(bits, next_type());
        break;
      }
      case DW_OP_deref_type:
      case DW_OP_GNU_deref_type: {
        const Known<uint64_t> bits = Storage(*frame_.memory, pop().bits).number(in_.u8());
        push(bits, next_type());
        break;
      }
      case DW_OP_convert:
      case DW_OP_GNU_convert: push(converted(pop(), next_type())); break;
      case DW_OP_reinterpret:
      case DW_OP_GNU_reinterpret: push(with_type(pop().bits, next_type())); break;
      default: return false;
    }
    return true;
  }

  bool end_piece(uint8_t opcode) {
    switch (opcode) {
      case DW_OP_regx: named_ = register_storage(frame_, in_.uleb()); break;
      case DW_OP_stack_value: named_ = Storage(bytes_of(at(0).bits)); break;
      case DW_OP_implicit_value: named_ = Storage(in_.bytes(in_.uleb())); break;
      case DW_OP_implicit_pointer:
      case DW_OP_GNU_implicit_pointer: name_implicit_pointer(); break;
      case DW_OP_piece: add_piece(in_.uleb()); break;
      case DW_OP_bit_piece: add_bit_piece(); break;
      default: return false;
    }
    return true;
  }

  void step_on_stack(uint8_t opcode) {
    switch (opcode) {
      case DW_OP_constu: return push(in_.uleb());
      case DW_OP_consts: return push(static_cast<uint64_t>(in_.sleb()));
      case DW_OP_dup: return push(at(0));
      case DW_OP_over: return push(at(1));
      case DW_OP_pick: return push(at(in_.u8()));
      case DW_OP_drop: pop(); return;
      case DW_OP_rot: std::swap(at(0), at(2)); [[fallthrough]];
      case DW_OP_swap: return std::swap(at(0), at(1));
      case DW_OP_abs:
      case DW_OP_neg:
      case DW_OP_not: return push(unary(opcode, pop()));
      case DW_OP_plus_uconst: return push(binary(DW_OP_plus, pop(), {in_.uleb()}));
      case DW_OP_skip: return jump_if(true);
      case DW_OP_bra: return jump_if(pop().bits != 0);
      case DW_OP_nop:
      case DW_OP_GNU_uninit: return;
      default:
        if (opcode < DW_OP_and || opcode > DW_OP_ne) return in_.fail();
        const Operand right = pop();
        return push(binary(opcode, pop(), right));
    }
  }

  const Frame& frame_;
  Unit* unit_;
  Effort& effort_;
  std::optional<uint64_t> object_;
  Bytes code_;
  Cursor in_;
  std::vector<Operand> stack_;
  Operand spare_;
  Gap gap_ = Gap::none;
  std::optional<Storage> named_;  // This piece, if it is not in memory.
  std::vector<Storage::Cell> cells_;
};

Storage constant_storage(const Datum& constant) {
  if (constant.is_block()) return Storage(constant.block);
  if (!constant.is_constant()) {
    const std::string_view text = constant.unit->string(constant);
    return text.empty() ? Storage() : Storage(as_bytes({text.data(), text.size() + 1}));
  }
  return Storage(bytes_of(constant.number));
}

Storage storage_of(Die variable, const Frame& frame, Effort& effort) {
  if (const Datum location = variable[DW_AT_location])
    return Evaluation(frame, location.unit, effort).location(expression_at(location, frame.pc()));
  const Datum constant = variable[DW_AT_const_value];
  return constant ? constant_storage(constant) : Storage();
}

// A type may refer to a variable of the abstract function, whose instance in this frame has it.
Die instance_of(Die variable, const Frame& frame) {
  if (variable.own(DW_AT_location)) return variable;
  for (const Die scope : frame.scopes) {
    for (const Die die : scope.children()) {
      if (die.origin() == variable) return die;
    }
  }
  return variable;
}

}  // namespace

Storage storage_of(Die variable, const Frame& frame) {
  Effort effort;
  return storage_of(variable, frame, effort);
}

Storage locate(const Datum& location, const Frame& frame, std::optional<uint64_t> object) {
  Effort effort;
  Evaluation evaluation(frame, location.unit, effort, object);
  if (object) evaluation.push(Operand{*object});
  return evaluation.location(expression_at(location, frame.pc()));
}

Known<uint64_t> dynamic_value(const Datum& datum, const Frame& frame,
                              std::optional<uint64_t> object) {
  Effort effort;
  if (datum.is_constant()) return {datum.number};
  if (!datum || datum.is_block())
    return Evaluation(frame, datum.unit, effort, object).value(datum.block);
  const Die variable = instance_of(frame.scopes.back().dies().referred_to(datum), frame);
  const uint64_t size = size_of(variable.type());
  Known<uint64_t> number = storage_of(variable, frame, effort).number(size == 0 ? 8 : size);
  number.value = sign_extended(number.value, is_signed(variable.type()) ? 8 * size : 64);
  return number;
}

}  // namespace sonde::dwarf
