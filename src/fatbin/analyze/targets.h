// Which code runs on which device, by the vendors' rules.
#pragma once

#include "fatbin/model.h"

namespace sonde::fatbin {

// "sm_90" or "gfx90a:xnack+", from any usual spelling; empty if it names no device.
std::string normal_device(std::string_view name);

Vendor vendor_of_device(std::string_view device);

enum class Fit : uint8_t { none, compiled_at_load, native };
Fit fit_of(const Image& image, std::string_view device);

// For -arch: "sm_90" also takes sm_90a, and "gfx90a" any of its feature settings.
bool has_arch(const Image& image, std::string_view name);

}  // namespace sonde::fatbin
