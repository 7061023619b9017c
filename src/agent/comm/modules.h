// The loaded objects, as the loader lists them.
#pragma once

#include <cstdint>
#include <span>

namespace sonde::agent::comm {

struct Module {
  const char* name = "";  // Empty for the program.
  uintptr_t start = 0;
  uintptr_t end = 0;
  uintptr_t bias = 0;
  std::span<const uint8_t> build_id;
  uintptr_t eh_frame = 0;

  explicit operator bool() const { return end != 0; }
};

// Both are false if there is none.
Module module_at(uintptr_t address);
Module nth_module(size_t number);

}  // namespace sonde::agent::comm
