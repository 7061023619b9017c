// A thread's own frames keep their code and data in place. Another thread's do not: it may run on
// and unload them between a probe and the read. The one thread that reads so survives its faults.
#pragma once

#include <array>

#include "agent/system.h"

namespace sonde::agent {

constexpr uint64_t kReadFaults = signal_bit(SIGSEGV) | signal_bit(SIGBUS);

inline std::atomic<int> risky_reader;
inline std::array<void*, 5> risky_readers_way_out;

// Calls read(), which ends at its first fault. The caller has every signal blocked.
template <typename Read>
[[gnu::noinline]] void read_at_risk(const Read& read) {
  if (__builtin_setjmp(risky_readers_way_out.data()) == 0) {
    risky_reader = own_tid();
    set_signal_mask(~kReadFaults);
    read();
  }
  set_signal_mask(~uint64_t{0});
  risky_reader = 0;
}

// For the handler of faults.
inline bool is_reading_at_risk() { return risky_reader != 0 && risky_reader == own_tid(); }
[[noreturn]] inline void give_up_reading() { __builtin_longjmp(risky_readers_way_out.data(), 1); }

}  // namespace sonde::agent
