// Accelerators as sysfs shows them. Like hwloc, this reads below HWLOC_FSROOT if that is set.
#pragma once

#include "devices/model.h"

namespace sonde::devices {

std::string sysfs_path(std::string_view relative);
std::string pci_folder(std::string_view bus_id);

// Empty, or absent, if the file cannot be read.
std::string sysfs_text(const std::string& path);
Reading sysfs_number(const std::string& path);

// Sorted; empty if there is no such folder.
std::vector<std::string> entries_of(const std::string& folder);

std::string bus_id(uint64_t domain, uint64_t bus, uint64_t device, uint64_t function);

struct PciIds {
  uint64_t kind = 0;  // Class and subclass.
  uint64_t vendor = 0;
  uint64_t device = 0;

  bool is_accelerator() const;
  // Empty for a vendor that sonde has no back end for.
  std::string_view backend() const;
  // "NVIDIA 10de:1db8".
  std::string name() const;
};

struct PciDevice {
  std::string bus_id;  // For a device of the accel class that is not on PCI, its name in sysfs.
  PciIds ids;
  std::string driver;
};

std::vector<PciDevice> list_pci_accelerators();

// Fills in what the back end left unknown of its link and ids.
void add_pci_facts(Device& device);

// Says which link on the way to the device runs below its width; empty if none does.
std::string find_narrow_link(const Device& device);

}  // namespace sonde::devices
