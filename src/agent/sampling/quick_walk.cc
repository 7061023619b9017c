#include "agent/sampling/quick_walk.h"

#include "agent/system.h"
#include "unwind/cfi.h"
#include "unwind/instructions.h"

namespace sonde::agent {
namespace {

using record::End;

constexpr uint64_t kPage = 4096;
constexpr uint64_t kRedZone = 128;
constexpr bool kIsX86 = kMachine.elf_machine == EM_X86_64;

// A frame's rule, in the low half of a cache entry whose high half is the rest of its address.
//   bits 0-15   the CFA's offset, in words
//   bits 16-27  how many words below the CFA the frame pointer is saved; on AArch64 the return
//               address follows it
constexpr uint32_t kOffsetMask = 0xffff;
constexpr uint32_t kSlotMask = 0xfff;
constexpr uint32_t kFromFp = 1U << 28;
constexpr uint32_t kSavesFp = 1U << 29;
constexpr uint32_t kInLink = 1U << 30;
constexpr uint32_t kSpecial = 1U << 31;
constexpr uint32_t kOutermost = kSpecial | 1;
constexpr uint32_t kUncommon = kSpecial | 2;

// Nothing says when a library is unloaded, so each entry is checked against the code that it was
// made for. That code is mapped, since the walk up to it has been checked in the same way.
constexpr size_t kEntries = size_t{1} << 16;
std::array<std::atomic<uint64_t>, kEntries> entries;
std::array<std::atomic<uint64_t>, kEntries> codes;

uint64_t load(uint64_t address) { return *reinterpret_cast<const uint64_t*>(address); }
uint64_t code_at(uint64_t address) { return load(align_down(address - 1, 8)); }

size_t first_slot(uint64_t address) { return address % kEntries; }
size_t second_slot(uint64_t address) {
  return (address ^ ((address >> 16) * 40503 | 1)) % kEntries;
}

bool holds(size_t slot, uint64_t entry, uint64_t tag, uint64_t address) {
  return entry >> 32 == tag && codes[slot].load(std::memory_order_relaxed) == code_at(address);
}

// An entry's slot gives the low bits of its address only together with which slot it is. No tag
// is 0, so an empty entry matches nothing.
uint64_t first_tag(uint64_t address) { return (address >> 16) + 1; }
uint64_t second_tag(uint64_t address) { return (~(address >> 16) & 0xffffffff) + 1; }

const unwind::Rule* rule_for(const unwind::Row& row, unsigned number) {
  const auto found = std::ranges::find(row.changes(), number, &unwind::Rule::number);
  return found == row.changes().end() ? nullptr : &*found;
}

uint32_t compress(const unwind::Row& row) {
  using unwind::Rule;
  const Rule* returns = rule_for(row, row.return_register);
  const Rule* fp = rule_for(row, kMachine.fp);
  if (returns != nullptr && returns->kind == Rule::undefined) return kOutermost;
  const auto is_plain = [](const Rule* rule) {
    return rule == nullptr ||
           (rule->kind == Rule::at_offset && rule->value < 0 && rule->value % 8 == 0);
  };
  if (row.cfa_is_expression || row.is_signal_return || !is_plain(returns) || !is_plain(fp) ||
      rule_for(row, kMachine.sp) != nullptr || row.cfa_value % 8 != 0 ||
      (kIsX86 && row.cfa_value == 0) || static_cast<uint32_t>(row.cfa_value) / 8 > kOffsetMask ||
      (row.cfa_register != kMachine.sp && row.cfa_register != kMachine.fp)) {
    return kUncommon;
  }
  const int32_t slot = fp != nullptr                   ? fp->value
                       : !kIsX86 && returns != nullptr ? returns->value - 8
                                                       : 0;
  const bool is_in_place = returns != nullptr ? returns->value == (kIsX86 ? -8 : slot + 8)
                                              : !kIsX86 && row.return_register == unwind::kArmLink;
  if (!is_in_place || static_cast<uint32_t>(-slot) / 8 > kSlotMask) return kUncommon;
  return row.cfa_value / 8 | -slot / 8 << 16 | (row.cfa_register == kMachine.fp ? kFromFp : 0) |
         (fp != nullptr ? kSavesFp : 0) | (returns == nullptr ? kInLink : 0);
}

[[gnu::noinline]] uint32_t decode(uint64_t address, Urgency urgency) {
  const StackRange none;
  RunningSpace space(none, urgency);
  const unwind::Module* module = space.module_at(address - 1);
  if (module == nullptr || address >> 16 >= 0xffffffff || address >> 16 == 0 ||
      !is_readable(address - 1))
    return kUncommon;
  unwind::Fde fde;
  unwind::Row row;
  const bool has_row =
      find_fde(space, *module, address - 1, fde) && decode_row(fde, address - 1, row) &&
      (kIsX86 || !is_signal_return(kMachine, space.view(address, unwind::kLongestSignalReturn)));
  const uint32_t rule = has_row ? compress(row) : kUncommon;
  // Generated code comes and goes, and may be unmapped before it is looked at again.
  if (module->fingerprint == 0) return rule;
  const uint64_t first = entries[first_slot(address)];
  const bool is_first = first == 0 || first >> 32 == first_tag(address);
  const size_t slot = is_first ? first_slot(address) : second_slot(address);
  codes[slot] = code_at(address);
  entries[slot] = (is_first ? first_tag(address) : second_tag(address)) << 32 | rule;
  return rule;
}

[[gnu::noinline]] uint32_t find_rule_slowly(uint64_t address, Urgency urgency) {
  const size_t slot = second_slot(address);
  const uint64_t entry = entries[slot].load(std::memory_order_relaxed);
  const bool is_there = address >> 48 == 0 && holds(slot, entry, second_tag(address), address);
  return is_there ? static_cast<uint32_t>(entry) : decode(address, urgency);
}

[[gnu::always_inline]] inline uint32_t find_rule(uint64_t address, Urgency urgency) {
  const size_t slot = first_slot(address);
  const uint64_t entry = entries[slot].load(std::memory_order_relaxed);
  if (holds(slot, entry, first_tag(address), address)) [[likely]] {
    return static_cast<uint32_t>(entry);
  }
  return find_rule_slowly(address, urgency);
}

[[gnu::noinline]] bool extend(StackRange& stack, uint64_t end) {
  constexpr uint64_t kLargestStep = uint64_t{1} << 20;
  while (stack.high < end && end - stack.high < kLargestStep && is_readable(stack.high))
    stack.high += kPage;
  return stack.high >= end;
}

// The range is of use only if it is of the stack that the thread is on: coroutines switch stacks.
[[gnu::noinline]] void move_to(StackRange& stack, uint64_t sp) {
  constexpr uint64_t kNear = 64 * kPage;
  StackRange fresh{align_down(sp - kRedZone, kPage), align_down(sp - kRedZone, kPage)};
  if (!is_readable(fresh.low)) fresh.low = fresh.high = align_down(sp, kPage);
  if (stack.low - fresh.low < kNear && extend(fresh, stack.low)) fresh.high = stack.high;
  stack = fresh;
}

template <bool kKeepsStackPointers>
unwind::Walk follow(uint64_t address, uint64_t sp, uint64_t fp, uint64_t link, StackRange& stack,
                    Urgency urgency, const Trail& trail) {
  const auto [addresses, stack_pointers, capacity] = trail;
  for (size_t count = 0; count < capacity;) {
    addresses[count] = address;
    if constexpr (kKeepsStackPointers) stack_pointers[count] = sp;
    ++count;
    const uint32_t rule = find_rule(address, urgency);
    if ((rule & (kSpecial | kFromFp)) != 0) {
      if ((rule & kSpecial) != 0) return {count, rule == kOutermost ? End::complete : End::unknown};
      if (fp < sp - kRedZone || fp < stack.low || fp >> 56 != 0) return {};
      sp = fp;
    }
    sp += uint64_t{8} * (rule & kOffsetMask);
    if (sp > stack.high && !extend(stack, sp)) [[unlikely]]
      return {};
    const uint64_t slot = sp - uint64_t{8} * (rule >> 16 & kSlotMask);
    if ((rule & kSavesFp) != 0 || !kIsX86) {
      if (slot < stack.low) [[unlikely]]
        return {};
      if ((rule & kSavesFp) != 0) fp = load(slot);
    }
    const bool is_in_link = !kIsX86 && (rule & kInLink) != 0;
    if (is_in_link && count > 1) return {};
    address = (is_in_link ? link : load(kIsX86 ? sp - 8 : slot + 8)) & kMachine.address_mask;
  }
  return {capacity, End::too_deep};
}

}  // namespace

Bytes RunningSpace::view(uint64_t address, uint64_t size) {
  const auto is_within = [&](uint64_t low, uint64_t high) {
    return fits(address - low, size, high - low);
  };
  if (is_within(stack_.low, stack_.high) ||
      (module_ != nullptr && is_within(module_->tables_start, module_->tables_end))) {
    return {reinterpret_cast<const uint8_t*>(address), size};
  }
  return lasting_ != nullptr ? lasting_->view(address, size) : pages_.view(address, size);
}

const unwind::Module* RunningSpace::module_at(uint64_t address) {
  if (module_ != nullptr && address - module_->start < module_->end - module_->start)
    return module_;
  const KnownModule* found = find_module(address, urgency_);
  if (found != nullptr) module_ = found;
  return found;
}

unwind::Walk quick_walk(uint64_t address, uint64_t sp, uint64_t fp, uint64_t link,
                        StackRange& stack, Urgency urgency, const Trail& trail) {
  if (sp - kRedZone - stack.low >= stack.high - stack.low) move_to(stack, sp);
  return (trail.stack_pointers != nullptr ? follow<true> : follow<false>)(address, sp, fp, link,
                                                                          stack, urgency, trail);
}

unwind::Walk full_walk(const unwind::Registers& registers, const StackRange& stack, Urgency urgency,
                       const Trail& trail) {
  RunningSpace space(stack, urgency);
  unwind::Unwinder unwinder(space, kMachine, nullptr, registers);
  for (size_t count = 0; count < trail.capacity;) {
    const record::Frame& frame = unwinder.frame();
    const bool is_exact = (frame.flags & (record::kInterrupted | record::kSignalReturn)) != 0;
    trail.addresses[count] = frame.pc + (is_exact ? 1 : 0);
    if (trail.stack_pointers != nullptr) trail.stack_pointers[count] = frame.sp;
    ++count;
    if (!unwinder.step()) return {count, unwinder.end()};
  }
  return {trail.capacity, End::too_deep};
}

}  // namespace sonde::agent
