#include "devices/write/views.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace sonde::devices {
namespace {

std::string known(std::string_view text) { return text.empty() ? "N/A" : printable(text); }

// "624.05M".
std::string size_text(Reading bytes) {
  size_t power = 0;
  for (; bytes >= 1024 && power < 4; ++power) *bytes /= 1024;
  return figure(bytes, power == 0 ? 0 : 2, std::string_view("BKMGT").substr(power, 1));
}

// "0:65:00.0", as the vendor writes it.
std::string short_bus_id(const Device& device) {
  return known(device.bus_id.starts_with("0000:") ? device.bus_id.substr(3) : device.bus_id);
}

Reading cluster_count(const Device& device) {
  return device.clusters.empty() ? std::nullopt : Reading(device.clusters.size());
}

std::string rule(char line) { return '+' + std::string(78, line) + "+\n"; }
std::string boxed(std::string_view text) { return fmt::format("| {:<77}|\n", text); }

std::string device_row(std::string_view key, std::string_view left, std::string_view right,
                       std::string_view middle, std::string_view last) {
  return boxed(fmt::format("{:<6}{}{:>{}}| {:<14}| {:>20}", key, left, right,
                           std::max<size_t>(32, left.size() + right.size()) - left.size(), middle,
                           last));
}

std::string task_rows(const Device& device, std::optional<int64_t> cluster = {}) {
  constexpr std::string_view kRow = "{:<6}{:<9}{:<10}{:<39.39}{:>12}";
  if (!device.tasks) return boxed(fmt::format(kRow, device.index, "N/A", "N/A", "N/A", "N/A"));
  std::string text;
  for (const Task& task : *device.tasks) {
    if (cluster && task.cluster != *cluster) continue;
    text += boxed(fmt::format(kRow, device.index, figure(task.cluster), task.pid, known(task.name),
                              size_text(task.memory)));
  }
  return text;
}

std::string task_box(const std::string& rows) {
  return rule('-') + boxed("Processes:") +
         boxed(
             fmt::format("{:<25}{:<39}{:>12}", "NPU   CLUSTER  Pid", "processName", "MemoryUsed")) +
         rule('=') + (rows.empty() ? boxed("No running processes found") : rows) + rule('-');
}

const char* state_word(Health health) {
  if (health == Health::denied) return "N/A";
  return health == Health::ok ? "on" : "ERR";
}

std::string property(std::string_view name, std::string_view value) {
  return fmt::format("    {}: {}\n", printable(name), known(value));
}

std::string state_lines(const Device& device) {
  return property("Product Name", device.name) + property("Product Brand", device.brand) +
         property("Sn", device.serial) + property("UUID", device.uuid) +
         property("Temperature", figure(device.temperature, 0, "C")) +
         property("AlertTemperature", figure(device.alert_temperature, 0, "C")) +
         property("ShutdownTemperature", figure(device.shutdown_temperature, 0, "C")) +
         property("Status", device.health == Health::ok
                                ? "on"
                                : fmt::format("{} ({})", device.health_name(), device.problem)) +
         property("Power", figure(device.power, 0, "W")) +
         property("Cluster count", figure(cluster_count(device))) +
         property("Frequency", figure(device.frequency, 0, "M")) +
         property("Util", figure(device.utilization, 0, " %")) +
         property("Memory Used / Total",
                  size_text(device.memory_used) + " / " + size_text(device.memory_total)) +
         property("ECC errors corrected / uncorrected",
                  figure(device.ecc_corrected) + " / " + figure(device.ecc_uncorrected)) +
         (device.link_errors ? property("Link errors", figure(device.link_errors)) : "") +
         (device.slowed_by.empty() ? "" : property("Slowed by", device.slowed_by)) +
         (device.mig.empty() ? "" : property("MIG", device.mig));
}

std::string pci_lines(const Device& device) {
  return property("Bus", device.bus_id) +
         property("Vendor", known(device.vendor_id) + " Device: " + known(device.device_id)) +
         property("Current link speed", device.link_speed) +
         property("Max link speed", device.max_link_speed) +
         property("Current link width", figure(device.link_width)) +
         property("Max link width", figure(device.max_link_width));
}

std::string cluster_lines(const Cluster& cluster) {
  return fmt::format(
      "    Cluster {}:\n        Frequency: {} DMA count: {} Util: {} Status: {} "
      "Memory Used / Total: {} / {}\n",
      cluster.number, figure(cluster.frequency, 0, "M"), figure(cluster.dma_count),
      figure(cluster.utilization, 0, " %"), known(cluster.status), size_text(cluster.memory_used),
      size_text(cluster.memory_total));
}

std::string query_of(const Device& device, const QueryParts& parts) {
  const bool is_whole = !parts.cluster && !parts.pci && !parts.tasks;
  std::string text = fmt::format("NPU: {}\n", device.index);
  if (is_whole) text += state_lines(device);
  if (is_whole || parts.pci) text += pci_lines(device);
  if (is_whole) text += property("Driver", device.driver);
  for (const auto& [name, value] : device.details) {
    const bool is_of_pci = name == "Write bytes" || name == "Read bytes";
    if (is_whole || (parts.pci && is_of_pci)) text += property(name, value);
  }
  for (const Cluster& cluster : device.clusters) {
    if (is_whole || cluster.number == parts.cluster) text += cluster_lines(cluster);
  }
  if (parts.cluster && std::ranges::count(device.clusters, *parts.cluster, &Cluster::number) == 0)
    text += property(fmt::format("Cluster {}", *parts.cluster), "");
  return parts.tasks ? text + task_box(task_rows(device, parts.cluster)) : text;
}

// The newest is on the right. Without a known top, the highest value is the top.
std::string graph(const std::deque<Device>& samples, Reading Device::* member, Reading top,
                  size_t width) {
  constexpr std::string_view kBars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  for (const Device& sample : samples) top = std::max(top, sample.*member);
  std::string text(width - std::min(width, samples.size()), ' ');
  for (size_t i = samples.size() - std::min(width, samples.size()); i < samples.size(); ++i) {
    const Reading value = samples[i].*member;
    const double share = value > 0 ? *value / *top : 0;
    text += value ? kBars[std::min<size_t>(7, static_cast<size_t>(share * 8))] : " ";
  }
  return text;
}

}  // namespace

std::string figure(Reading value, int decimals, std::string_view unit) {
  return value ? fmt::format("{:.{}f}{}", *value, decimals, unit) : "N/A";
}

std::string summary_text(const Devices& devices, std::string_view version) {
  std::set<std::string> drivers;
  std::string rows, tasks, problems;
  for (const Device& device : devices) {
    if (!device.driver.empty()) drivers.insert(device.driver);
    rows += device_row(std::to_string(device.index), fmt::format("{:.25} ", known(device.name)),
                       figure(device.frequency, 0, "M"), short_bus_id(device),
                       figure(device.utilization, 0, " %"));
    rows += device_row(state_word(device.health), figure(device.temperature, 1, "C"),
                       figure(device.power, 1, "W") + " / " + figure(device.power_limit, 0, "W"),
                       figure(cluster_count(device)),
                       size_text(device.memory_used) + " /" + size_text(device.memory_total));
    rows += rule('-');
    tasks += task_rows(device);
    if (device.health != Health::ok) {
      problems += printable(fmt::format("Device {} is {}: {}.", device.index, device.health_name(),
                                        device.problem)) +
                  '\n';
    }
  }
  return rule('-') +
         boxed(fmt::format("SONDE-SMI: {:<16}Driver Version: {}", version,
                           known(fmt::to_string(fmt::join(drivers, ", "))))) +
         rule('-') + device_row("NPU", "Name", "Frequency", "Bus-Id", "NPU-Util") +
         device_row("Sta", "Temp", "Power", "ClusterCount", "Memory Used /Total") + rule('=') +
         rows + task_box(tasks) + problems;
}

std::string list_text(const Devices& devices) {
  std::string text;
  for (const Device& device : devices) {
    text += fmt::format("NPU: {}\n    {} BUS-ID: {} ({})\n", device.index, known(device.name),
                        short_bus_id(device), known(device.serial));
  }
  return text;
}

std::string query_text(const Devices& devices, const QueryParts& parts) {
  std::string text;
  for (const Device& device : devices) text += query_of(device, parts);
  return text;
}

std::string voltage_text(const Device& device) {
  std::string text;
  for (const Sensor& sensor : device.voltages)
    text += fmt::format(" {}:{:.0f} mv", printable(sensor.name), sensor.value);
  return fmt::format("{} device voltage info{}\n", device.backend, text.empty() ? " N/A" : text);
}

std::string frequency_text(const Device& device) {
  std::string text;
  for (const Sensor& sensor : device.clocks) {
    text += fmt::format("{} device {} frequency {:.0f}\n", device.backend, printable(sensor.name),
                        sensor.value);
  }
  return text.empty() ? device.backend + " device frequency N/A\n" : text;
}

std::string temperature_text(const Device& device) {
  std::string text;
  for (const Sensor& sensor : device.temperatures)
    text += fmt::format("{} temperature {:.2f}.\n", printable(sensor.name), sensor.value);
  return text.empty() ? device.backend + " device temperature N/A\n" : text;
}

void History::add(const Devices& devices) {
  constexpr size_t kMostKept = 256;
  for (const Device& device : devices) {
    std::deque<Device>& samples = samples_[device.index];
    samples.push_back(device);
    if (samples.size() > kMostKept) samples.pop_front();
  }
}

std::string History::text(size_t columns) const {
  const size_t width = std::max<size_t>(columns, 48) / 2 - 19;
  std::string text;
  for (const auto& [index, samples] : samples_) {
    const Device& now = samples.back();
    const auto cell = [&, &all = samples](const char* label, const std::string& value,
                                          Reading Device::* member, Reading top) {
      return fmt::format("  {:<7}{:>8} {}", label, value, graph(all, member, top, width));
    };
    text += fmt::format(
        "{} {}  {}\n{}{}\n{}{}\n", index, known(now.name),
        now.health != Health::ok ? printable(fmt::format("{}: {}", now.health_name(), now.problem))
        : now.tasks              ? counted(now.tasks->size(), "process")
                                 : "",
        cell("use", figure(now.utilization, 0, " %"), &Device::utilization, 100),
        cell("memory", size_text(now.memory_used), &Device::memory_used, now.memory_total),
        cell("temp", figure(now.temperature, 0, " C"), &Device::temperature, 100),
        cell("power", figure(now.power, 0, " W"), &Device::power, now.power_limit));
  }
  return text;
}

}  // namespace sonde::devices
