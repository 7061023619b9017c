// Through amdgpu's and amdkfd's files in sysfs, which need no library.
#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "devices/read/backend.h"
#include "devices/read/pci.h"

namespace sonde::devices {
namespace {

// The number after `key` in a file of "key value" lines.
std::optional<int64_t> number_in(const std::string& path, std::string_view key) {
  const std::string content = sysfs_text(path);
  for (std::string_view line : split_lines(content)) {
    if (take_word(line) == key) return parse_integer(trim(line));
  }
  return std::nullopt;
}

std::string kfd_node(std::string_view number) {
  return sysfs_path(fmt::format("class/kfd/kfd/topology/nodes/{}", number));
}

std::string bus_id_of_node(const std::string& node) {
  const int64_t location = number_in(node + "/properties", "location_id").value_or(0);
  return bus_id(number_in(node + "/properties", "domain").value_or(0), location >> 8,
                location >> 3 & 0x1f, location & 7);
}

void read_xgmi(const std::string& node, Device& device) {
  constexpr int64_t kXgmi = 11, kWeightOfHop = 15;
  for (const std::string& name : entries_of(node + "/io_links")) {
    const std::string link = fmt::format("{}/io_links/{}/properties", node, name);
    const std::optional<int64_t> peer = number_in(link, "node_to");
    if (number_in(link, "type") != kXgmi || !peer) continue;
    const int64_t hops = std::max<int64_t>(1, number_in(link, "weight").value_or(0) / kWeightOfHop);
    device.links.push_back(
        {Link::Kind::xgmi, bus_id_of_node(kfd_node(std::to_string(*peer))), 1, hops});
  }
}

void read_tasks(const std::string& gpu_id, Device& device) {
  const std::string processes = sysfs_path("class/kfd/kfd/proc");
  if (!is_directory(processes)) return;
  if (!device.tasks) device.tasks.emplace();
  for (const std::string& pid : entries_of(processes)) {
    const Reading memory = sysfs_number(fmt::format("{}/{}/vram_{}", processes, pid, gpu_id));
    if (memory > 0 && parse_integer(pid))
      device.tasks->push_back({.pid = *parse_integer(pid), .memory = memory});
  }
}

void read_sensors(const std::string& hwmon, const char* kind, double factor,
                  std::vector<Sensor>& sensors) {
  for (int i = 0; i < 8; ++i) {
    const std::string stem = fmt::format("{}/{}{}_", hwmon, kind, i);
    const std::string label = sysfs_text(stem + "label");
    add_sensor(sensors, label.empty() ? kind + std::to_string(i) : label,
               scaled(sysfs_number(stem + "input"), factor));
  }
}

void read_hwmon(const std::string& hwmon, Device& device) {
  read_sensors(hwmon, "temp", 1e-3, device.temperatures);
  read_sensors(hwmon, "in", 1, device.voltages);
  read_sensors(hwmon, "freq", 1e-6, device.clocks);
  // The edge sensor is the first; MI300 has only the junction's, which is the second.
  const std::string sensor = hwmon + (sysfs_number(hwmon + "/temp1_input") ? "/temp1_" : "/temp2_");
  device.temperature = scaled(sysfs_number(sensor + "input"), 1e-3);
  device.alert_temperature = scaled(sysfs_number(sensor + "crit"), 1e-3);
  device.shutdown_temperature = scaled(sysfs_number(sensor + "emergency"), 1e-3);
  device.power = scaled(sysfs_number(hwmon + "/power1_average"), 1e-6);
  if (!device.power) device.power = scaled(sysfs_number(hwmon + "/power1_input"), 1e-6);
  device.power_limit = scaled(sysfs_number(hwmon + "/power1_cap"), 1e-6);
  device.frequency = scaled(sysfs_number(hwmon + "/freq1_input"), 1e-6);
}

// MI300 counts in another file. An error that is deferred until the data is used is not corrected.
void read_ecc(const std::string& folder, Device& device) {
  const std::string aca = folder + "ras/aca_umc";
  const std::string counts = is_regular_file(aca) ? aca : folder + "ras/umc_err_count";
  device.ecc_corrected = number_in(counts, "ce:");
  if (const std::optional<int64_t> count = number_in(counts, "ue:"))
    device.ecc_uncorrected = *count + number_in(counts, "de:").value_or(0);
}

std::string hive_of(const std::string& bus_id) {
  return sysfs_text(pci_folder(bus_id) + "/xgmi_hive_info/xgmi_hive_id");
}

class Amd : public Backend {
 public:
  std::vector<int64_t> open() override {
    std::vector<int64_t> numbers;
    for (const PciDevice& pci : list_pci_accelerators()) {
      if (pci.driver != "amdgpu") continue;
      numbers.push_back(static_cast<int64_t>(bus_ids_.size()));
      bus_ids_.push_back(pci.bus_id);
    }
    if (numbers.empty()) fail("no device in {} has that driver", pci_folder(""));
    return numbers;
  }

  void read(Device& device, Depth depth) override {
    device.brand = "AMD";
    device.bus_id = bus_ids_[device.number];
    const std::string folder = pci_folder(device.bus_id) + '/';
    if (!is_directory(folder)) fail("it has left the bus");
    device.name = sysfs_text(folder + "product_name");
    if (device.name.empty()) device.name = "AMD " + sysfs_text(folder + "device");
    device.utilization = sysfs_number(folder + "gpu_busy_percent");
    device.memory_used = sysfs_number(folder + "mem_info_vram_used");
    device.memory_total = sysfs_number(folder + "mem_info_vram_total");
    read_ecc(folder, device);
    for (const std::string& name : entries_of(folder + "hwmon"))
      read_hwmon(fmt::format("{}hwmon/{}", folder, name), device);
    if (depth == Depth::full) read_details(folder, device);
  }

  std::vector<Step> plan(const Device& device, const Operation& operation) override {
    if (operation.kind != Operation::Kind::reset) return {};
    return {tool_step({"amd-smi", "reset", "--gpureset", "--gpu", bus_ids_[device.number]})};
  }

  // amdgpu resets a whole XGMI hive.
  std::vector<int64_t> reach_of_reset(const Device& device) override {
    const std::string hive = hive_of(device.bus_id);
    std::vector<int64_t> numbers;
    for (const std::string& other : bus_ids_) {
      if ((!hive.empty() && hive == hive_of(other)) ||
          std::ranges::count(device.links, other, &Link::peer) > 0)
        numbers.push_back(&other - bus_ids_.data());
    }
    return numbers;
  }

 private:
  static void read_details(const std::string& folder, Device& device) {
    device.serial = sysfs_text(folder + "serial_number");
    device.uuid = sysfs_text(folder + "unique_id");
    device.driver = sysfs_text(sysfs_path("module/amdgpu/version"));
    device.details.emplace_back("VBIOS", sysfs_text(folder + "vbios_version"));
    for (const std::string& name : entries_of(kfd_node(""))) {
      if (bus_id_of_node(kfd_node(name)) != device.bus_id) continue;
      read_xgmi(kfd_node(name), device);
      read_tasks(sysfs_text(kfd_node(name) + "/gpu_id"), device);
    }
  }

  std::vector<std::string> bus_ids_;
};

}  // namespace

std::shared_ptr<Backend> make_amd_backend() { return std::make_shared<Amd>(); }

}  // namespace sonde::devices
