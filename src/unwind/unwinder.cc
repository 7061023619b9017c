#include "unwind/unwinder.h"

#include <algorithm>
#include <bit>

#include "unwind/cfi.h"
#include "unwind/expression.h"
#include "unwind/instructions.h"

namespace sonde::unwind {
namespace {

using record::kGuessed;
using record::kInterrupted;
using record::kSignalReturn;

constexpr uint64_t kDeepestStack = uint64_t{1} << 24;

}  // namespace

Unwinder::Unwinder(AddressSpace& space, const Machine& machine, RuleCache* cache,
                   const Registers& registers)
    : space_(space), machine_(machine), cache_(cache), registers_(registers) {
  enter(kInterrupted);
}

void Unwinder::enter(uint32_t flags) {
  frame_ = {registers_.values[machine_.pc], registers_.values[machine_.sp], flags};
  end_ = End::no_unwind_info;
  has_row_ = find_row();
  if (has_row_ && row_.is_signal_return) frame_.flags |= kSignalReturn;
}

bool Unwinder::find_row() {
  // A return address may be the first byte of the next function, so look at the call before it.
  const uint64_t address = frame_.pc - ((frame_.flags & kInterrupted) != 0 ? 0 : 1);
  if (const Row* cached = cache_ != nullptr ? cache_->find(address) : nullptr) {
    row_ = *cached;
    return true;
  }
  if (make_signal_row()) return true;
  const Module* module = space_.module_at(address);
  Fde fde;
  if (module == nullptr || !find_fde(space_, *module, address, fde)) return false;
  if (!decode_row(fde, address, row_)) return stop(End::bad_unwind_info);
  // On AArch64 the trampoline's own entry, where it has one, restores too little.
  if (!row_.is_signal_return && cache_ != nullptr) cache_->add(address, row_);
  return true;
}

// At the trampoline, the stack pointer is at the kernel's signal frame.
bool Unwinder::make_signal_row() {
  if (!is_signal_return(machine_, space_.view(frame_.pc, kLongestSignalReturn))) return false;
  row_ = {.cfa_register = machine_.sp, .return_register = machine_.pc, .is_signal_return = true};
  constexpr int32_t kX86Registers = 40;
  constexpr int32_t kArmRegisters = 128 + 184;
  for (uint8_t i = 0; i <= machine_.pc; ++i) {
    row_.add(machine_.is_x86() ? kX86ContextOrder[i] : i, Rule::at_offset,
             (machine_.is_x86() ? kX86Registers : kArmRegisters) + 8 * i);
  }
  return true;
}

bool Unwinder::stop(End why) {
  end_ = why;
  return false;
}

bool Unwinder::step() {
  if (++depth_ > kDeepestStack) return stop(End::too_deep);
  if (is_in_cycle()) return stop(End::no_progress);
  if (!has_row_) return step_without_tables();
  if (apply(row_, row_.is_signal_return ? kInterrupted : 0)) return true;
  if (end_ == End::unknown_register && guess_frame_pointer()) return apply(row_, kGuessed);
  // Frames that hold SVE vectors depend on a register that signal contexts do not list.
  return !machine_.is_x86() && row_.cfa_is_expression && end_ == End::bad_unwind_info &&
         step_without_tables();
}

// Brent's method: stacks may be switched, so the stack pointer need not always rise.
bool Unwinder::is_in_cycle() {
  if (depth_ > 1 && frame_.pc == landmark_.pc && frame_.sp == landmark_.sp) return true;
  if (std::has_single_bit(depth_)) landmark_ = frame_;
  return false;
}

bool Unwinder::step_without_tables() {
  const bool is_code = space_.is_executable(frame_.pc);
  if ((frame_.flags & kInterrupted) != 0) {
    const Bytes stub =
        machine_.is_x86() ? space_.view(align_down(frame_.pc, 16), 16) : space_.view(frame_.pc, 4);
    const std::optional<int32_t> pushed = pushed_by_stub(machine_, stub, frame_.pc);
    if (is_code && pushed) return apply(entry_row(*pushed), 0);
    // Also a call through a bad pointer, which faults before its target has run.
    if (looks_like_leaf()) return apply(entry_row(0), is_code ? kGuessed : 0);
  }
  if (!is_code) return stop(End::bad_return_address);
  const uint64_t fp = registers_.values[machine_.fp];
  if (!is_known(registers_, machine_.fp) || fp < frame_.sp || fp % 8 != 0 ||
      !space_.is_executable(space_.peek(fp + 8) & machine_.address_mask)) {
    return false;
  }
  const bool moved = apply(frame_pointer_row(), kGuessed);
  sp_is_vague_ = !machine_.is_x86();
  return moved;
}

// Whether the return address is still where a call leaves it.
bool Unwinder::looks_like_leaf() {
  const uint64_t candidate = machine_.is_x86()
                                 ? space_.peek(frame_.sp)
                                 : registers_.values[kArmLink] & machine_.address_mask;
  if (!space_.is_executable(candidate) ||
      !ends_in_call(machine_, space_.view(candidate - kLongestCall, kLongestCall))) {
    return false;
  }
  if (machine_.is_x86() || !space_.is_executable(frame_.pc)) return true;
  // The link register may instead be saved already, or be left over from a call that this
  // function made, in which case it has no tables either.
  const uint64_t saved = space_.peek(registers_.values[machine_.fp] + 8) & machine_.address_mask;
  const Module* module = space_.module_at(candidate);
  Fde fde;
  return saved != candidate && module != nullptr && find_fde(space_, *module, candidate - 1, fde);
}

// Of a thread that is left undisturbed, the kernel tells only the pc and the stack pointer. The
// frame pointer is then just below a return address. Dead ones lie about in every frame, so one
// from a call of this very function is best, and one from a call of another is no use.
bool Unwinder::guess_frame_pointer() {
  constexpr uint64_t kLargestFrame = uint64_t{128} << 10;
  const Module* module = space_.module_at(frame_.pc - 1);
  Fde own;
  if (!machine_.is_x86() || row_.cfa_register != machine_.fp || module == nullptr ||
      !find_fde(space_, *module, frame_.pc - 1, own)) {
    return false;
  }
  uint64_t best = 0;
  uint64_t candidate = 0;
  for (uint64_t slot = align_up(frame_.sp, 16);
       slot < frame_.sp + kLargestFrame && space_.read(slot + 8, candidate); slot += 16) {
    if (!space_.is_executable(candidate)) continue;
    const Bytes before = space_.view(candidate - kLongestCall, kLongestCall);
    if (!ends_in_call(machine_, before)) continue;
    const bool is_direct = before[kLongestCall - 5] == 0xe8;
    const uint64_t target = candidate + Cursor(before.last(4)).read<int32_t>();
    if (is_direct && target == own.begin) {
      best = slot;
      break;
    }
    if (best == 0 && (!is_direct || pushed_by_stub(machine_, space_.view(target, 16), 0))) {
      best = slot;
    }
  }
  if (best != 0) set(registers_, machine_.fp, best);
  return best != 0;
}

Row Unwinder::entry_row(int32_t pushed) const {
  Row row{.cfa_value = pushed, .cfa_register = machine_.sp, .return_register = kArmLink};
  if (machine_.is_x86()) {
    row.cfa_value += 8;
    row.return_register = machine_.pc;
    row.add(machine_.pc, Rule::at_offset, -8);
  }
  return row;
}

Row Unwinder::frame_pointer_row() const {
  Row row{.cfa_value = 16, .cfa_register = machine_.fp, .return_register = machine_.pc};
  row.add(machine_.fp, Rule::at_offset, -16);
  row.add(machine_.pc, Rule::at_offset, -8);
  return row;
}

std::optional<uint64_t> Unwinder::find_cfa(const Row& row) {
  if (row.cfa_is_expression) {
    end_ = End::bad_unwind_info;
    return evaluate(space_, registers_, row.origin + row.cfa_value, std::nullopt);
  }
  if (sp_is_vague_ && row.cfa_register == machine_.sp) {
    // The frame pointer points at where its old value is saved.
    for (const Rule& rule : row.changes()) {
      if (rule.number == machine_.fp && rule.kind == Rule::at_offset) {
        return registers_.values[machine_.fp] - rule.value;
      }
    }
  }
  end_ = End::unknown_register;
  if (!is_known(registers_, row.cfa_register)) return std::nullopt;
  return registers_.values[row.cfa_register] + row.cfa_value;
}

bool Unwinder::restore(const Row& row, const Rule& rule, uint64_t cfa, Registers& caller) {
  caller.known &= ~bit(rule.number);
  std::optional<uint64_t> value = cfa + rule.value;
  if (rule.kind == Rule::in_register) {
    if (!is_known(registers_, rule.value)) return false;
    value = registers_.values[rule.value];
  } else if (rule.kind == Rule::at_expression || rule.kind == Rule::is_expression) {
    value = evaluate(space_, registers_, row.origin + rule.value, cfa);
  }
  if (!value || rule.kind == Rule::undefined) return false;
  const bool is_address = rule.kind == Rule::at_offset || rule.kind == Rule::at_expression;
  if (is_address && !space_.read(*value, *value)) return false;
  set(caller, rule.number, *value);
  return true;
}

bool Unwinder::apply(const Row& row, uint32_t flags) {
  for (const Rule& rule : row.changes()) {
    if (rule.number == row.return_register && rule.kind == Rule::undefined) {
      return stop(End::complete);
    }
  }
  const std::optional<uint64_t> cfa = find_cfa(row);
  if (!cfa) return false;
  Registers caller = registers_;
  caller.known &= ~bit(machine_.pc);
  set(caller, machine_.sp, *cfa);
  uint64_t kept = machine_.callee_saved | bit(machine_.sp);
  for (const Rule& rule : row.changes()) {
    if (restore(row, rule, *cfa, caller)) {
      kept |= bit(rule.number);
    } else if (rule.number == row.return_register) {
      return stop(End::unreadable_stack);
    }
  }
  if (!is_known(caller, row.return_register)) return stop(End::unknown_register);
  const uint64_t pc = caller.values[row.return_register];
  if (pc == 0 && !row.is_signal_return) return stop(End::bad_return_address);
  // What the callee was free to overwrite says nothing about the caller.
  caller.known &= row.is_signal_return ? kept : kept & ~bit(row.return_register);
  set(caller, machine_.pc, row.is_signal_return ? pc : pc & machine_.address_mask);
  registers_ = caller;
  sp_is_vague_ = false;
  enter(flags);
  return true;
}

Walk walk_stack(Unwinder& unwinder, std::span<Frame> frames) {
  const size_t inner = frames.size() - frames.size() / 4;
  const std::span<Frame> ring = frames.subspan(inner);
  size_t depth = 0;
  do {
    (depth < inner ? frames[depth] : ring[(depth - inner) % ring.size()]) = unwinder.frame();
    ++depth;
  } while (unwinder.step());
  if (depth > frames.size()) {
    std::rotate(ring.data(), &ring[(depth - inner) % ring.size()], ring.data() + ring.size());
    ring[0].omitted = depth - frames.size();
  }
  return {std::min(depth, frames.size()), unwinder.end()};
}

}  // namespace sonde::unwind
