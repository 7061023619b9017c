// The few instruction patterns that say something about a frame.
#pragma once

#include <optional>

#include "unwind/machine.h"

namespace sonde::unwind {

constexpr size_t kLongestCall = 7;
constexpr size_t kLongestSignalReturn = 9;

// Whether `before`, the kLongestCall bytes below a return address, end in a call.
bool ends_in_call(const Machine& machine, Bytes before);

// Whether `code` starts with the trampoline that returns from a signal handler.
bool is_signal_return(const Machine& machine, Bytes code);

// If `pc` is in a PLT stub: how many bytes the stub has pushed. `stub` is the aligned 16 bytes
// around `pc` on x86-64, and the instruction at `pc` on AArch64.
std::optional<int32_t> pushed_by_stub(const Machine& machine, Bytes stub, uint64_t pc);

// The addresses of the data that code may refer to. On x86-64, where instructions cannot be told
// apart without decoding all, some are false.
class DataReferences {
 public:
  DataReferences(const Machine& machine, Bytes code, uint64_t address)
      : machine_(machine), code_(code), address_(address) {}

  uint64_t next();  // 0 at the end.

 private:
  uint64_t next_on_arm();

  const Machine& machine_;
  Bytes code_;
  uint64_t address_;
  size_t offset_ = 0;
  std::array<uint64_t, 32> pages_ = {};  // What adrp has put into each register.
};

}  // namespace sonde::unwind
