// Chooses the allocations to sample, and what each one counts for.
//
// A thread's allocated bytes are cut into stretches, and one byte of each is picked at random. The
// block that has it counts for the whole stretch, which is unbiased whatever the program's rhythm.
// A block that is as large as a stretch counts for exactly itself.
#pragma once

#include <optional>

#include "agent/heap/ledger.h"

namespace sonde::agent::heap {

// All zeros in a new thread, whose first allocation therefore takes the slow path.
struct Countdown {
  size_t stretch;
  size_t bytes;  // Before the picked one.
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Countdown countdown = {};

// The fast path: true if an allocation needs no more attention.
inline bool skips(size_t size) {
  if (size >= countdown.stretch || size > countdown.bytes) [[unlikely]]
    return false;
  countdown.bytes -= size;
  return true;
}

// For an allocation that was not skipped. `earlier` is the charge of the one that it replaces.
std::optional<Charge> sample(size_t size, const std::optional<Charge>& earlier);

// Call it after a change to the ledger.
void checkpoint();

}  // namespace sonde::agent::heap
