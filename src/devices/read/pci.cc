#include "devices/read/pci.h"

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"

namespace sonde::devices {
namespace {

constexpr uint64_t kNvidia = 0x10de, kAmd = 0x1002, kHuawei = 0x19e5, kStc = 0x23e2;

struct Vendor {
  uint64_t id;
  std::string_view backend;
  std::string_view brand;
};

constexpr Vendor kVendors[] = {{kNvidia, "nvidia", "NVIDIA"},
                               {kAmd, "amd", "AMD"},
                               {kHuawei, "ascend", "Ascend"},
                               {kStc, "stc", "Stream Computing"}};

const Vendor& vendor_of(uint64_t id) {
  static constexpr Vendor kOther = {0, "", "Accelerator"};
  const Vendor* vendor = std::ranges::find(kVendors, id, &Vendor::id);
  return vendor == std::end(kVendors) ? kOther : *vendor;
}

PciDevice read_pci_device(const std::string& folder) {
  const auto id = [&](const char* name) {
    return parse_hex(sysfs_text(folder + name)).value_or(0);
  };
  const std::string driver = real_path(folder + "/driver");
  return {std::string(base_name(real_path(folder))),
          {id("/class") >> 8, id("/vendor"), id("/device")},
          is_directory(driver) ? std::string(base_name(driver)) : ""};
}

// A link that is down shows as 0 or 255 lanes.
Reading width(const std::string& path) {
  const Reading lanes = sysfs_number(path);
  return lanes > 0 && lanes < 64 ? lanes : std::nullopt;
}

}  // namespace

std::string sysfs_path(std::string_view relative) {
  return fmt::format("{}/sys/{}", environment("HWLOC_FSROOT"), relative);
}

std::string pci_folder(std::string_view bus_id) {
  return sysfs_path(fmt::format("bus/pci/devices/{}", bus_id));
}

std::string sysfs_text(const std::string& path) {
  return std::string(trim(try_read_file(path, 1 << 16).value_or("")));
}

Reading sysfs_number(const std::string& path) { return parse_number(sysfs_text(path)); }

std::vector<std::string> entries_of(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::string bus_id(uint64_t domain, uint64_t bus, uint64_t device, uint64_t function) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function);
}

bool PciIds::is_accelerator() const {
  constexpr uint64_t kDisplay = 0x03, kBridge = 0x06, kProcessing = 0x12;
  const uint64_t family = kind >> 8;
  // Kunpeng's own compression engine has the class of an accelerator.
  if (vendor == kHuawei) return device >> 12 == 0xd && family != kBridge;
  if (vendor == kStc) return family != kBridge;
  // The Rage and ES1000 chips on server boards have the ids from 0x4000 to 0x5fff.
  if (vendor == kAmd && family == kDisplay) return device < 0x4000 || device > 0x5fff;
  return family == kProcessing || (vendor == kNvidia && family == kDisplay);
}

std::string_view PciIds::backend() const { return vendor_of(vendor).backend; }

std::string PciIds::name() const {
  if (vendor == 0) return "Accelerator";
  return fmt::format("{} {:04x}:{:04x}", vendor_of(vendor).brand, vendor, device);
}

std::vector<PciDevice> list_pci_accelerators() {
  std::vector<PciDevice> devices;
  for (const std::string& name : entries_of(pci_folder(""))) {
    if (PciDevice device = read_pci_device(pci_folder(name)); device.ids.is_accelerator())
      devices.push_back(std::move(device));
  }
  for (const std::string& name : entries_of(sysfs_path("class/accel"))) {
    const std::string folder = sysfs_path(fmt::format("class/accel/{}/device", name));
    if (PciDevice device = read_pci_device(folder);
        is_directory(folder) && std::ranges::count(devices, device.bus_id, &PciDevice::bus_id) == 0)
      devices.push_back(std::move(device));
  }
  return devices;
}

void add_pci_facts(Device& device) {
  if (device.bus_id.empty()) return;
  const std::string folder = pci_folder(device.bus_id);
  if (const PciIds ids = read_pci_device(folder).ids; device.vendor_id.empty() && ids.vendor != 0) {
    device.vendor_id = fmt::format("{:04x}", ids.vendor);
    device.device_id = fmt::format("{:04x}", ids.device);
  }
  if (device.link_speed.empty()) device.link_speed = sysfs_text(folder + "/current_link_speed");
  if (device.max_link_speed.empty()) device.max_link_speed = sysfs_text(folder + "/max_link_speed");
  if (!device.link_width) device.link_width = width(folder + "/current_link_width");
  if (!device.max_link_width) device.max_link_width = width(folder + "/max_link_width");
}

std::string find_narrow_link(const Device& device) {
  const auto compare = [](std::string_view place, Reading lanes, Reading most) {
    return lanes && lanes < most
               ? fmt::format("the PCIe link of {} runs at x{} of x{}", place, *lanes, *most)
               : "";
  };
  std::string found = compare(device.bus_id, device.link_width, device.max_link_width);
  // Every second bridge faces the CPU. The others may well be wider than what is plugged into them.
  for (std::string folder = real_path(pci_folder(device.bus_id));
       found.empty() && is_regular_file(folder + "/class");
       folder = directory_of(directory_of(folder))) {
    found = compare(base_name(folder), width(folder + "/current_link_width"),
                    width(folder + "/max_link_width"));
  }
  return found;
}

}  // namespace sonde::devices
