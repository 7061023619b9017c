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

}  // namespace sonde::unwind
