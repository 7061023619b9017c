// The signal that asks a thread of the job for its stack. Header-only and signal-safe.
#pragma once

#include <csignal>
#include <cstdint>
#include <cstring>

#include "base/blocked_call.h"

namespace sonde::record {

// Ignored by default, so one that arrives after exec, or where there is no agent, harms nothing.
constexpr int kRequestSignal = SIGURG;

// In a ticket, whose other bits are random.
constexpr uint32_t kAsksForValues = 2;

// What the sender saw the thread blocked in. The signal context lacks the call's number on x86-64
// and its first argument on AArch64, and both are needed to resume it.
struct CallHint {
  int32_t number = -1;
  uint64_t first_argument = 0;
  uint64_t place = 0;

  // Tells whether the thread was still in that call when the signal arrived.
  static uint64_t place_of(const BlockedCall& call) {
    constexpr uint64_t kOddMixer = 0x9e3779b97f4a7c15;
    return ((call.pc * kOddMixer + call.sp) * kOddMixer + call.arguments[1]) * kOddMixer +
           call.arguments[2];
  }
};

// The first 48 bytes of a siginfo_t, which are all that the kernel passes on.
struct Request {
  int32_t signal = kRequestSignal;
  int32_t call_number = -1;
  int32_t code = SI_QUEUE;
  std::array<int32_t, 3> sender = {};
  uint32_t magic = 0x736f6e64;  // Tells it from a program's own use of the signal.
  uint32_t ticket = 0;          // 0 from a thread of the same process that is capturing.
  uint64_t first_argument = 0;
  uint64_t place = 0;

  static Request of(const siginfo_t& info) {
    Request request;
    std::memcpy(static_cast<void*>(&request), &info, sizeof request);
    return request;
  }
  bool is_valid() const { return code == SI_QUEUE && magic == Request().magic; }
  CallHint hint() const { return {call_number, first_argument, place}; }
};

inline siginfo_t make_request(uint32_t ticket, const BlockedCall& call) {
  const Request request{.call_number = static_cast<int32_t>(call.number),
                        .ticket = ticket,
                        .first_argument = call.arguments[0],
                        .place = CallHint::place_of(call)};
  siginfo_t info = {};
  std::memcpy(&info, &request, sizeof request);
  return info;
}

}  // namespace sonde::record
