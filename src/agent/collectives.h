// The agent's way to the recorder, which is preloaded beside it unless --no-comm is given.
#pragma once

extern "C" [[gnu::weak, gnu::visibility("default")]] void sonde_dump_collectives();

namespace sonde::agent {

// Has a PyTorch rank that is about to end write down its collectives. Signal-safe, and bounded.
inline void dump_collectives() {
  if (sonde_dump_collectives != nullptr) sonde_dump_collectives();
}

}  // namespace sonde::agent
