// A program that has CUDA's runtime linked in passes the wrappers by. Under --trace, CUPTI sees its
// calls, and tells the recorder of launches through these.
#pragma once

#include <cstdint>

namespace sonde::agent::launches {

struct SeenCall {
  enum Kind : uint8_t { other, launch, device_wait };

  const char* name;
  const char* kernel;  // Null if it is not known.
  int16_t device;
  Kind kind;
};

// The first returns a ticket for the second.
using EnterCall = uint64_t(const SeenCall& call);
using LeaveCall = void(const SeenCall& call, uint64_t ticket, int result);
constexpr const char* kEnterCall = "sonde_launches_enter";
constexpr const char* kLeaveCall = "sonde_launches_leave";

}  // namespace sonde::agent::launches
