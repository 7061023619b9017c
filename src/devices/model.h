// One accelerator as any vendor reports it. What is absent or empty is unknown.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sonde::devices {

using Reading = std::optional<double>;

constexpr double kMiB = 1 << 20;

// `silent` gave no answer in time. `unmanaged` is on the bus, but no back end has it. `denied` is
// counted, and off limits to this process, as another job's is.
enum class Health : uint8_t { ok, faulty, lost, silent, unmanaged, denied };
constexpr std::string_view kHealthNames[] = {"ok",     "faulty",    "lost",
                                             "silent", "unmanaged", "denied"};

// What holds a device's clock down. Of several, the first here is given. `hardware` is its own
// emergency brake, where heat is not the reason.
constexpr std::string_view kByHeat = "heat", kByHardware = "hardware",
                           kByPowerLimit = "power-limit";

struct Task {
  int64_t pid = 0;
  std::string name;
  Reading cluster;
  Reading memory;
};

struct Cluster {
  int64_t number = 0;
  Reading frequency;
  Reading dma_count;
  Reading utilization;
  std::string status;
  Reading memory_used;
  Reading memory_total;
};

struct Sensor {
  std::string name;
  double value = 0;
};

// Direct links to one peer, outside PCIe.
struct Link {
  enum class Kind : uint8_t { nvlink, xgmi };
  Kind kind = Kind::nvlink;
  std::string peer;  // A bus id; empty for the switches.
  int64_t count = 1;
  int64_t hops = 1;
};

// Degrees Celsius, watts, millivolts, megahertz, per cent and bytes.
struct Device {
  int64_t index = 0;   // Among all vendors' devices.
  int64_t number = 0;  // As its vendor's tool counts.
  std::string backend;
  Health health = Health::ok;
  std::string problem;

  std::string name;
  std::string brand;
  std::string serial;
  std::string uuid;
  std::string driver;

  std::string bus_id;  // "0000:03:00.0"
  std::string vendor_id;
  std::string device_id;
  std::string link_speed;
  std::string max_link_speed;
  Reading link_width;
  Reading max_link_width;

  Reading temperature;
  Reading alert_temperature;
  Reading shutdown_temperature;
  Reading power;
  Reading power_limit;
  Reading frequency;
  Reading max_frequency;
  Reading utilization;
  Reading memory_used;
  Reading memory_total;
  Reading ecc_corrected;
  Reading ecc_uncorrected;
  Reading link_errors;       // Transfers that had to be repeated, on PCIe and on direct links.
  Reading xid;               // The gravest since it was first read.
  std::string logged_event;  // The same, of a driver that has no Xids.
  std::string slowed_by;
  std::string mig;

  std::vector<Sensor> temperatures;
  std::vector<Sensor> voltages;
  std::vector<Sensor> clocks;
  std::vector<std::pair<std::string, std::string>> details;  // What only its vendor has.
  std::vector<Cluster> clusters;
  std::vector<Link> links;
  std::optional<std::vector<Task>> tasks;

  std::string_view health_name() const { return kHealthNames[static_cast<size_t>(health)]; }
};

inline void add_sensor(std::vector<Sensor>& sensors, std::string name, Reading value) {
  if (value) sensors.push_back({std::move(name), *value});
}

inline Reading scaled(Reading value, double factor) { return value ? *value * factor : value; }

}  // namespace sonde::devices
