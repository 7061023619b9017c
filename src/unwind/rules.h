// How to get from a frame to its caller, and a cache of that.
#pragma once

#include "unwind/machine.h"

namespace sonde::unwind {

struct Rule {
  enum Kind : uint8_t {
    same,
    undefined,
    at_offset,      // Saved at CFA + value.
    is_offset,      // Equal to CFA + value.
    in_register,    // Kept in register `value`.
    at_expression,  // For both: the expression is at Row::origin + value.
    is_expression,
  };

  int32_t value = 0;
  Kind kind = same;
  uint8_t number = 0;
};

// The rules that hold at one instruction. The CFA is the caller's stack pointer.
struct Row {
  uint64_t origin = 0;
  int32_t cfa_value = 0;  // An offset from the register, or where the expression is.
  bool cfa_is_expression = false;
  uint8_t cfa_register = 0;
  uint8_t return_register = 0;
  bool is_signal_return = false;
  uint8_t rule_count = 0;
  std::array<Rule, kRegisterCount> rules = {};  // Only those that are not `same`.

  void add(uint8_t number, Rule::Kind kind, int32_t value) {
    rules[rule_count++] = {value, kind, number};
  }
  std::span<const Rule> changes() const { return {rules.data(), rule_count}; }
};

// For one thread at a time. All zeros is an empty cache, so a static one costs no memory unused.
class RuleCache {
 public:
  // Call it when modules may have been unloaded.
  void clear() { ++generation_; }

  const Row* find(uint64_t address) const {
    const Slot& slot = slots_[index(address)];
    return slot.address == address && slot.generation == generation_ + 1 ? &slot.row : nullptr;
  }

  void add(uint64_t address, const Row& row) {
    slots_[index(address)] = {address, generation_ + 1, row};
  }

 private:
  static constexpr int kBits = 9;
  static size_t index(uint64_t address) { return address * 0x9e3779b97f4a7c15 >> (64 - kBits); }

  struct Slot {
    uint64_t address = 0;
    uint64_t generation = 0;
    Row row;
  };

  uint64_t generation_ = 0;
  std::array<Slot, size_t{1} << kBits> slots_ = {};
};

}  // namespace sonde::unwind
