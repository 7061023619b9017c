// A process's last launches of kernels; docs/run-folder.md describes the file. Header-only.
//
// The process keeps the file mapped, so it is current however the process ends. It is a Header,
// kSlots slots, and then a profile file's stacks. Each stack's innermost node is its kernel.
#pragma once

#include <algorithm>

#include "record/profile.h"

namespace sonde::record::launches {

constexpr size_t kSlots = 4096;
constexpr size_t kLargestFile = size_t{64} << 20;
constexpr size_t kLongestName = 4095;

// In place of a module's number. The address is where the name is.
constexpr int32_t kKernel = -5;
constexpr int32_t kCall = -6;  // Of the runtime, where there is no kernel or it has no name.

constexpr uint32_t kNoSite = kNoParent;

enum class Runtime : uint8_t { none, cuda, hip, ascend, opencl };

enum class State : uint8_t {
  empty,
  queued,   // No wait has shown it to be finished.
  watched,  // It has not finished: the runtime would have said so.
  done,
};

// Ascend's numbers for a launch.
struct Task {
  static constexpr uint16_t kUnknown = 0xffff;
  uint16_t id = 0;
  uint16_t stream = kUnknown;

  bool operator==(const Task&) const = default;
};

// Launch n is in slot n % kSlots.
struct Slot {
  uint64_t number = 0;  // From 1.
  int64_t time_ns = 0;
  uint32_t stream = 0;  // A hash of its handle.
  uint32_t site = kNoSite;
  Task task;
  int16_t device = -1;
  Runtime runtime = Runtime::none;
  State state = State::empty;
};

// A stream's launches that had not finished when their slots were used again.
struct Overflow {
  Slot first;
  uint64_t last = 0;  // The newest one's number; 0 if this entry is free.
};

// The first that the runtime said of a fault. No launch is recorded after it.
struct Notice {
  int64_t time_ns = 0;  // 0 if there was none.
  int32_t code = 0;
  uint32_t site = kNoSite;  // Of the call that returned the code.
  uint32_t kernel = kNoSite;
  Task task;
  int16_t device = -1;
  Runtime runtime = Runtime::none;
  std::array<uint8_t, 5> reserved = {};
};

struct Header {
  std::array<char, 8> magic = {'s', 'o', 'n', 'd', 'e', 'l', 'c', 'h'};
  uint32_t version = kVersion;
  uint32_t used = 0;  // Bytes of the file.
  uint64_t launches = 0;
  int32_t pid = 0;
  uint16_t machine = 0;
  uint16_t reserved = 0;
  Placement placement;
  std::array<char, 72> host = {};
  Notice notice;
  std::array<Overflow, 20> overflows = {};
  std::array<uint8_t, 64> spare = {};
};

static_assert(sizeof(Slot) == 32 && sizeof(Header) == 1024);
constexpr size_t kStacksOffset = sizeof(Header) + kSlots * sizeof(Slot);

enum class Blame : uint8_t {
  code,
  hardware,
  either,  // Libraries also end their kernels so when a peer is lost.
};

// An error of a kernel that ran, as against one of a call's arguments.
struct FaultCode {
  Runtime runtime;
  int32_t code;
  std::string_view name;
  Blame blame = Blame::code;
};

constexpr auto kFaultCodes = std::to_array<FaultCode>({
    {Runtime::cuda, 214, "cudaErrorECCUncorrectable", Blame::hardware},
    {Runtime::cuda, 220, "cudaErrorNvlinkUncorrectable", Blame::hardware},
    {Runtime::cuda, 226, "cudaErrorContained", Blame::either},
    {Runtime::cuda, 700, "cudaErrorIllegalAddress"},
    {Runtime::cuda, 702, "cudaErrorLaunchTimeout", Blame::either},
    {Runtime::cuda, 710, "cudaErrorAssert"},
    {Runtime::cuda, 714, "cudaErrorHardwareStackError"},
    {Runtime::cuda, 715, "cudaErrorIllegalInstruction"},
    {Runtime::cuda, 716, "cudaErrorMisalignedAddress"},
    {Runtime::cuda, 717, "cudaErrorInvalidAddressSpace"},
    {Runtime::cuda, 718, "cudaErrorInvalidPc"},
    {Runtime::cuda, 719, "cudaErrorLaunchFailure", Blame::either},
    {Runtime::hip, 214, "hipErrorECCNotCorrectable", Blame::hardware},
    {Runtime::hip, 700, "hipErrorIllegalAddress"},
    {Runtime::hip, 702, "hipErrorLaunchTimeOut", Blame::either},
    {Runtime::hip, 710, "hipErrorAssert"},
    {Runtime::hip, 719, "hipErrorLaunchFailure", Blame::either},
    {Runtime::ascend, 507015, "ACL_ERROR_RT_AICORE_EXCEPTION"},
    {Runtime::ascend, 507016, "ACL_ERROR_RT_AICORE_TRAP_EXCEPTION"},
    {Runtime::ascend, 507035, "ACL_ERROR_RT_VECTOR_CORE_EXCEPTION"},
    {Runtime::ascend, 507036, "ACL_ERROR_RT_VECTOR_CORE_TRAP_EXCEPTION"},
    {Runtime::ascend, 507042, "ACL_ERROR_RT_AICORE_TRAP_READ_OVERFLOW"},
    {Runtime::ascend, 507043, "ACL_ERROR_RT_AICORE_TRAP_WRITE_OVERFLOW"},
    {Runtime::ascend, 507044, "ACL_ERROR_RT_VECTOR_CORE_TRAP_READ_OVERFLOW"},
    {Runtime::ascend, 507045, "ACL_ERROR_RT_VECTOR_CORE_TRAP_WRITE_OVERFLOW"},
    {Runtime::ascend, 507053, "ACL_ERROR_RT_DEVICE_MEM_ERROR", Blame::hardware},
    {Runtime::ascend, 507054, "ACL_ERROR_RT_HBM_MULTI_BIT_ECC_ERROR", Blame::hardware},
    {Runtime::ascend, 507056, "ACL_ERROR_RT_LINK_ERROR", Blame::either},
    {Runtime::opencl, -5, "CL_OUT_OF_RESOURCES", Blame::either},
    {Runtime::opencl, -36, "CL_INVALID_COMMAND_QUEUE", Blame::either},
    {Runtime::opencl, -9999, "an illegal access (-9999)"},
});

// Null if the code is no fault.
constexpr const FaultCode* find_fault(Runtime runtime, int32_t code) {
  const auto* found = std::ranges::find_if(kFaultCodes, [&](const FaultCode& known) {
    return known.runtime == runtime && known.code == code;
  });
  return found != kFaultCodes.end() ? found : nullptr;
}

}  // namespace sonde::record::launches
