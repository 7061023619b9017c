// The modules that this process has ever had, for any number of handlers at once. Entries are only
// added, so a module's number holds for good.
#pragma once

#include <array>
#include <atomic>

#include "unwind/address_space.h"

namespace sonde::agent {

struct KnownModule : unwind::Module {
  // The segment of its unwind tables, which needs no probing while the module is in use.
  uint64_t tables_start = 0;
  uint64_t tables_end = 0;
  // Bytes that tell it from another module at its address. Generated code has none.
  uint64_t mark_address = 0;
  std::array<uint8_t, 64> mark = {};
  uint32_t mark_size = 0;
  std::atomic<bool> is_loaded = false;
};

// A handler's search for new modules is rationed, so that it cannot slow the job down.
enum class Urgency : uint8_t { can_fail, must_succeed };

// The module at an address, checked to be the one that is there now; or null.
const KnownModule* find_module(uint64_t address, Urgency urgency);

std::span<const KnownModule> known_modules();

// Changes when an address has come to mean another module, and changes back with it.
uint64_t module_epoch();

// In the child of a fork.
void reset_module_lock();

}  // namespace sonde::agent
