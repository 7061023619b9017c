#include "unwind/expression.h"

#include <utility>

#include "unwind/operations.h"

namespace sonde::unwind {
namespace {

class Evaluator {
 public:
  Evaluator(AddressSpace& space, const Registers& registers, Bytes code)
      : space_(space), registers_(registers), code_(code), in_(code) {}

  std::optional<uint64_t> run(std::optional<uint64_t> first) {
    constexpr int kMostSteps = 1000;
    if (first) push(first);
    for (int steps = 0; !in_.at_end(); ++steps) {
      if (steps == kMostSteps) return std::nullopt;
      step(in_.u8());
    }
    const uint64_t result = pop();
    return in_.ok() ? std::optional(result) : std::nullopt;
  }

 private:
  void step(uint8_t opcode) {
    if (opcode >= DW_OP_lit0 && opcode < DW_OP_reg0) return push(opcode - DW_OP_lit0);
    if (opcode >= DW_OP_reg0 && opcode < DW_OP_breg0) return push(value_of(opcode - DW_OP_reg0));
    if (opcode >= DW_OP_breg0 && opcode < DW_OP_regx) return push_based(opcode - DW_OP_breg0);
    switch (opcode) {
      case DW_OP_const1u: return push(in_.u8());
      case DW_OP_const1s: return push(in_.read<int8_t>());
      case DW_OP_const2u: return push(in_.u16());
      case DW_OP_const2s: return push(in_.read<int16_t>());
      case DW_OP_const4u: return push(in_.u32());
      case DW_OP_const4s: return push(in_.read<int32_t>());
      case DW_OP_addr:
      case DW_OP_const8u:
      case DW_OP_const8s: return push(in_.u64());
      case DW_OP_constu: return push(in_.uleb());
      case DW_OP_consts: return push(in_.sleb());
      case DW_OP_regx: return push(value_of(in_.uleb()));
      case DW_OP_bregx: return push_based(in_.uleb());
      case DW_OP_deref: return dereference(8);
      case DW_OP_deref_size: return dereference(in_.u8());
      case DW_OP_dup: return push(at(0));
      case DW_OP_over: return push(at(1));
      case DW_OP_pick: return push(at(in_.u8()));
      case DW_OP_rot: std::swap(at(0), at(2)); [[fallthrough]];
      case DW_OP_swap: return std::swap(at(0), at(1));
      case DW_OP_abs: return push(static_cast<int64_t>(at(0)) < 0 ? 0 - pop() : pop());
      case DW_OP_neg: return push(0 - pop());
      case DW_OP_not: return push(~pop());
      case DW_OP_plus_uconst: return push(pop() + in_.uleb());
      case DW_OP_skip: return jump_if(true);
      case DW_OP_bra: return jump_if(pop() != 0);
      case DW_OP_drop: pop(); return;
      case DW_OP_nop: return;
      default: const uint64_t right = pop(); return push(combine(opcode, pop(), right));
    }
  }

  uint64_t& at(size_t from_top) {
    if (from_top < depth_) return stack_[depth_ - 1 - from_top];
    in_.fail();
    return stack_[0];
  }

  uint64_t pop() {
    const uint64_t top = at(0);
    if (depth_ > 0) --depth_;
    return top;
  }

  void push(std::optional<uint64_t> value) {
    if (!value || depth_ == stack_.size()) return in_.fail();
    stack_[depth_++] = *value;
  }

  uint64_t value_of(uint64_t number) {
    if (is_known(registers_, number)) return registers_.values[number];
    in_.fail();
    return 0;
  }

  void push_based(uint64_t number) { push(value_of(number) + in_.sleb()); }

  void dereference(uint8_t size) {
    Cursor memory(space_.view(pop(), size));
    push(memory.sized(size));
    if (!memory.ok()) in_.fail();
  }

  void jump_if(bool condition) {
    const auto distance = in_.read<int16_t>();
    if (condition && in_.ok()) in_ = Cursor(code_, in_.offset() + distance);
  }

  AddressSpace& space_;
  const Registers& registers_;
  Bytes code_;
  Cursor in_;
  std::array<uint64_t, 32> stack_ = {};
  size_t depth_ = 0;
};

}  // namespace

std::optional<uint64_t> evaluate(AddressSpace& space, const Registers& registers, uint64_t address,
                                 std::optional<uint64_t> first) {
  Cursor prefix(space.view(address, 2));
  const uint64_t size = prefix.uleb();
  const Bytes code = space.view(address + prefix.offset(), size);
  if (code.empty()) return std::nullopt;
  return Evaluator(space, registers, code).run(first);
}

}  // namespace sonde::unwind
