// Xids, the numbers that NVIDIA's driver gives to a GPU's errors.
#pragma once

#include <cstdint>
#include <string_view>

namespace sonde::devices {

struct Xid {
  // `none` is the cleaning up that follows any killed process.
  enum class Blame : uint8_t { none, unknown, code, device };
  Blame blame = Blame::unknown;
  std::string_view part;  // Of the device, as the catalogue's [xid] has it.
};

constexpr Xid xid_of(int64_t number) {
  using enum Xid::Blame;
  switch (number) {
    case 0:
    case 45: return {none};
    case 13:
    case 31:
    case 43: return {code};
    case 48:
    case 64:
    case 94:
    case 95:
    case 140: return {device, "memory"};
    case 74: return {device, "link"};
    case 79: return {device, "bus"};
    case 119:
    case 120: return {device, "firmware"};
    default: return {};
  }
}

}  // namespace sonde::devices
