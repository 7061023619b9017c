// A native frame of a stopped process, and the places in which its variables are.
#pragma once

#include "dwarf/variables/die.h"
#include "unwind/machine.h"

namespace sonde::dwarf {

class Memory {
 public:
  // False unless all of them were recorded.
  virtual bool read(uint64_t address, std::span<uint8_t> bytes) const = 0;

 protected:
  ~Memory() = default;
};

struct Frame {
  const Memory* memory = nullptr;
  const unwind::Machine* machine = nullptr;
  unwind::Registers registers;
  Bytes vectors;
  bool is_interrupted = false;  // Otherwise it is in a call.
  uint64_t cfa = 0;
  uint64_t bias = 0;
  std::vector<Die> scopes;        // The calls that are inlined here, and last the function.
  const Frame* caller = nullptr;  // Null if it has no variables.

  // As linked, and inside the instruction that runs.
  uint64_t pc() const { return registers.values[machine->pc] - bias - (is_interrupted ? 0 : 1); }
};

// Why there is no value.
enum class Gap : uint8_t { none, optimized_out, not_recorded };

template <typename T>
struct Known {
  T value = {};
  Gap gap = Gap::none;

  explicit operator bool() const { return gap == Gap::none; }
};

// Memory; or bytes that were put together from registers, constants and pieces.
class Storage {
 public:
  using Cell = Known<uint8_t>;

  Storage() : Storage(Gap::optimized_out) {}
  explicit Storage(Gap gap) : gap_(gap) {}
  Storage(const Memory& memory, uint64_t address) : memory_(&memory), offset_(address) {}
  explicit Storage(std::vector<Cell> cells);
  explicit Storage(Bytes bytes);

  // A pointer that was optimized away, though what it points to was not.
  static Storage pointing_to(Storage target);
  const Storage* pointee() const { return pointee_.get(); }

  std::optional<uint64_t> address() const;
  Storage operator+(uint64_t offset) const;

  Gap read(std::span<uint8_t> bytes) const;
  Known<uint64_t> number(uint64_t size = 8) const;

 private:
  Gap gap_ = Gap::none;
  const Memory* memory_ = nullptr;
  std::shared_ptr<const std::vector<Cell>> cells_;
  std::shared_ptr<const Storage> pointee_;
  uint64_t offset_ = 0;
};

}  // namespace sonde::dwarf
