#include "devices/analyze/monitor.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/program.h"
#include "base/system.h"
#include "base/terminal.h"
#include "base/text.h"

namespace sonde::devices {
namespace {

// Nodes share a home folder: current settings are one node's, and saved ones are for all.
std::string file_of(int64_t index, Shelf shelf) {
  return shelf == Shelf::saved
             ? config_file(fmt::format("monitor-{}.json", index))
             : fmt::format("{}/{}-{}.json", cache_folder("monitor"), host_name(), index);
}

struct Breach {
  std::string sensor;
  std::string value;
  std::string text;
};

std::vector<Breach> find_breaches(const Device& device, const Alarms& alarms) {
  std::vector<Breach> breaches;
  if (device.health == Health::lost || device.health == Health::silent)
    breaches.push_back({"health", std::string(device.health_name()), device.problem});
  if (alarms.temperature && device.temperature >= alarms.temperature) {
    breaches.push_back({"temperature", figure(device.temperature),
                        fmt::format("its temperature is {:g} C, and the threshold {:g} C",
                                    *device.temperature, *alarms.temperature)});
  }
  if (!alarms.voltage_base) return breaches;
  const double top = *alarms.voltage_base + alarms.voltage_offset.value_or(0);
  for (const Sensor& sensor : device.voltages) {
    if (sensor.value >= *alarms.voltage_base && sensor.value <= top) continue;
    breaches.push_back({sensor.name, figure(sensor.value),
                        fmt::format("its voltage {} is {:g} mV, outside {:g} to {:g} mV",
                                    sensor.name, sensor.value, *alarms.voltage_base, top)});
  }
  return breaches;
}

void run_command(std::vector<std::string> command, int64_t index, const Breach& breach) {
  try {
    const std::string path = find_program(command[0]);
    if (path.empty()) fail("{}: the alarm's command is not on the PATH", command[0]);
    command[0] = path;
    command.insert(command.end(), {std::to_string(index), breach.sensor, breach.value});
    print_result(output_of(command, std::chrono::minutes(1)));
  } catch (const Error& error) {
    print_warning(error.what());
  }
}

bool is_set(const Alarms& alarms) {
  return alarms.is_enabled && (alarms.temperature || alarms.voltage_base);
}

}  // namespace

Alarms load_alarms(int64_t index) {
  std::string path = file_of(index, Shelf::current);
  if (!is_regular_file(path)) path = file_of(index, Shelf::saved);
  if (!is_regular_file(path)) return {};
  try {
    const Json json = Json::parse(read_file(path, 1 << 16));
    const auto number = [&](const char* key) {
      return json.value(key, Json()).is_null() ? std::nullopt : Reading(json[key].get<double>());
    };
    return {json.value("enabled", true), number("temperature"), number("voltage_base"),
            number("voltage_offset"), json.value("command", std::vector<std::string>())};
  } catch (const Json::exception& error) {
    fail("{}: {}", path, error.what());
  }
}

void store_alarms(int64_t index, const Alarms& alarms, Shelf shelf) {
  const std::string path = file_of(index, shelf);
  make_private_directory(directory_of(path));
  write_atomically(path,
                   dump({{"enabled", alarms.is_enabled},
                         {"temperature", or_null(alarms.temperature)},
                         {"voltage_base", or_null(alarms.voltage_base)},
                         {"voltage_offset", or_null(alarms.voltage_offset)},
                         {"command", alarms.command}}) +
                       '\n',
                   0600);
}

std::string alarms_text(int64_t index, const Alarms& alarms) {
  return printable(fmt::format(
             "Device {}: monitor {}, temperature {}, voltage base {} and offset {}, command {}",
             index, alarms.is_enabled ? "on" : "off", figure(alarms.temperature, 0, " C"),
             figure(alarms.voltage_base, 0, " mV"), figure(alarms.voltage_offset, 0, " mV"),
             alarms.command.empty() ? "N/A" : fmt::to_string(fmt::join(alarms.command, " ")))) +
         '\n';
}

bool Monitor::watches(int64_t index) { return is_set(load_alarms(index)); }

std::string Monitor::check(const Devices& devices) {
  const auto earlier = std::exchange(ringing_, {});
  std::string lines;
  for (const Device& device : devices) {
    const Alarms alarms = load_alarms(device.index);
    if (!is_set(alarms)) continue;
    for (const Breach& breach : find_breaches(device, alarms)) {
      ringing_.emplace(device.index, breach.sensor);
      if (earlier.contains({device.index, breach.sensor})) continue;
      has_rung_ = true;
      lines += fmt::format("{} ALARM on device {}: {}\n", timestamp("%F %T."), device.index,
                           printable(breach.text));
      if (!alarms.command.empty()) run_command(alarms.command, device.index, breach);
    }
  }
  return lines;
}

}  // namespace sonde::devices
