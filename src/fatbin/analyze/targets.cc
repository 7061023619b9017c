#include "fatbin/analyze/targets.h"

#include <algorithm>

#include "base/text.h"

namespace sonde::fatbin {
namespace {

// Machine code does not carry over between these and any other.
bool is_tegra(int64_t sm) {
  return sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 101 || sm == 110;
}

Fit nvidia_fit(Kind kind, std::string_view arch, std::string_view device) {
  take_prefix(arch, "sm_");
  take_prefix(device, "sm_");
  const int64_t built = take_integer(arch).value_or(0);
  const int64_t sm = take_integer(device).value_or(0);
  const bool is_in_family =
      built == sm || (built / 10 == sm / 10 && built < sm && !is_tegra(built) && !is_tegra(sm));
  const bool fits = arch == "a"                        ? built == sm
                    : arch == "f" || kind == Kind::elf ? is_in_family
                                                       : built <= sm;
  return !fits               ? Fit::none
         : kind == Kind::elf ? Fit::native
         : kind == Kind::ptx ? Fit::compiled_at_load
                             : Fit::none;
}

bool covers(std::string_view generic, std::string_view processor) {
  constexpr std::pair<std::string_view, std::string_view> kFamilies[] = {
      {"gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"},
      {"gfx9-4-generic", "gfx942 gfx950"},
      {"gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"},
      {"gfx10-3-generic", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"},
      {"gfx11-generic", "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153"},
      {"gfx12-generic", "gfx1200 gfx1201"}};
  return std::ranges::any_of(kFamilies, [&](const auto& family) {
    return family.first == generic && std::ranges::count(split(family.second, ' '), processor) > 0;
  });
}

// A feature that either side leaves open fits both of its settings.
Fit amd_fit(Kind kind, std::string_view arch, std::string_view device) {
  const std::vector<std::string_view> built = split(arch, ':');
  const std::vector<std::string_view> wanted = split(device, ':');
  if (kind != Kind::elf || built.empty() || (built[0] != wanted[0] && !covers(built[0], wanted[0])))
    return Fit::none;
  for (const std::string_view feature : std::span(wanted).subspan(1)) {
    const std::string opposite = fmt::format("{}{}", feature.substr(0, feature.size() - 1),
                                             feature.ends_with('+') ? '-' : '+');
    if (std::ranges::count(built, opposite) > 0) return Fit::none;
  }
  return Fit::native;
}

}  // namespace

std::string normal_device(std::string_view name) {
  std::string text = lower_case(name);
  if (text.starts_with("gfx") && text.size() >= 6) return text;
  std::erase(text, '.');
  std::string_view rest = text;
  take_prefix(rest, "sm_") || take_prefix(rest, "compute_") || take_prefix(rest, "sm");
  const int64_t sm = take_integer(rest).value_or(0);
  return sm >= 10 && sm < 1000 && (rest.empty() || rest == "a" || rest == "f")
             ? fmt::format("sm_{}{}", sm, rest)
             : "";
}

Vendor vendor_of_device(std::string_view device) {
  return device.starts_with("gfx") ? Vendor::amd : Vendor::nvidia;
}

Fit fit_of(const Image& image, std::string_view device) {
  if (image.vendor != vendor_of_device(device)) return Fit::none;
  return (image.vendor == Vendor::amd ? amd_fit : nvidia_fit)(image.kind, image.arch, device);
}

bool has_arch(const Image& image, std::string_view name) {
  const std::string device = normal_device(name);
  const std::string wanted = device.empty() ? std::string(name) : device;
  std::string_view rest = image.arch;
  return take_prefix(rest, wanted) &&
         (rest.empty() || rest.starts_with(':') ||
          (image.vendor == Vendor::nvidia && (rest == "a" || rest == "f")));
}

}  // namespace sonde::fatbin
