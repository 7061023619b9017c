#pragma once

#include <map>
#include <memory>
#include <vector>

#include "unwind/unwinder.h"

namespace sonde::test {

// A process made of a few byte strings: one module's code, its .eh_frame, and a stack.
class FakeSpace final : public unwind::AddressSpace {
 public:
  static constexpr uint64_t kCode = 0x1000;
  static constexpr uint64_t kTables = 0x100000;
  static constexpr uint64_t kStack = 0x200000;

  void put(uint64_t address, Bytes bytes) { memory_[address].assign(bytes.begin(), bytes.end()); }

  unwind::Unwinder start(const unwind::Machine& machine, uint64_t pc) {
    unwind::Registers registers;
    for (unsigned number = 0; number < machine.pc; ++number) unwind::set(registers, number, kStack);
    unwind::set(registers, machine.pc, pc);
    return {*this, machine, cache_.get(), registers};
  }

  Bytes view(uint64_t address, uint64_t size) override {
    auto part = memory_.upper_bound(address);
    if (part == memory_.begin()) return {};
    --part;
    return Cursor(part->second, address - part->first).bytes(size);
  }

  const unwind::Module* module_at(uint64_t address) override {
    return is_executable(address) ? &module_ : nullptr;
  }

  bool is_executable(uint64_t address) override { return address >= kCode && address < kTables; }

 private:
  std::map<uint64_t, std::vector<uint8_t>> memory_;
  unwind::Module module_{
      .start = kCode, .end = kTables, .eh_frame = kTables, .eh_frame_size = 1 << 20};
  std::unique_ptr<unwind::RuleCache> cache_ = std::make_unique<unwind::RuleCache>();
};

}  // namespace sonde::test
