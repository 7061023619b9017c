// The signal that asks a thread of the job for its registers. Header-only and signal-safe.
#pragma once

#include <csignal>
#include <cstdint>

namespace sonde::record {

// Runtimes take real-time signals from either end of the range, so this one is well inside.
constexpr int kRequestSignal = 59;

// Tells the agent's signals from a program's own use of that number.
constexpr uint32_t kRequestMagic = 0x736f6e64;

inline siginfo_t make_request(uint32_t ticket) {
  siginfo_t info = {};
  info.si_signo = kRequestSignal;
  info.si_code = SI_QUEUE;
  info.si_value.sival_ptr = reinterpret_cast<void*>(uint64_t{kRequestMagic} << 32 | ticket);
  return info;
}

inline bool is_request(const siginfo_t& info) {
  return info.si_signo == kRequestSignal && info.si_code == SI_QUEUE &&
         reinterpret_cast<uint64_t>(info.si_value.sival_ptr) >> 32 == kRequestMagic;
}

}  // namespace sonde::record
