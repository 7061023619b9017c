#include "devices/write/exports.h"

#include <algorithm>
#include <cmath>

#include "base/csv.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace sonde::devices {
namespace {

struct Field {
  std::string_view names;  // In a query.
  std::string_view key;    // In JSON and Prometheus; empty if it is in neither.
  Reading (*number)(const Device&) = nullptr;
  std::string_view unit;  // In a query.
  int decimals = 0;
  std::string (*text)(const Device&) = nullptr;
};

template <auto member>
constexpr Field number(std::string_view names, std::string_view key, std::string_view unit = "",
                       int decimals = 0) {
  return {names, key, [](const Device& device) -> Reading { return device.*member; }, unit,
          decimals};
}

template <auto member>
constexpr Field text(std::string_view names, std::string_view key) {
  return {names,   key,
          nullptr, "",
          0,       [](const Device& device) { return std::string(std::invoke(member, device)); }};
}

Reading free_memory(const Device& device) {
  if (!device.memory_total || !device.memory_used) return std::nullopt;
  return *device.memory_total - *device.memory_used;
}

constexpr Field kFields[] = {
    number<&Device::index>("index", ""),
    text<&Device::name>("name,gpu_name", "name"),
    text<&Device::backend>("backend", "backend"),
    text<&Device::health_name>("health", "health"),
    text<&Device::problem>("problem", "problem"),
    text<&Device::serial>("serial,gpu_serial", "serial"),
    text<&Device::uuid>("uuid,gpu_uuid", "uuid"),
    text<&Device::bus_id>("pci.bus_id,gpu_bus_id", "bus_id"),
    text<&Device::driver>("driver_version", "driver"),
    number<&Device::power>("power.draw", "power_watts", "W", 2),
    number<&Device::power_limit>("power.limit,enforced.power.limit", "power_limit_watts", "W", 2),
    number<&Device::temperature>("temperature.npu,temperature.gpu", "temperature_celsius"),
    number<&Device::alert_temperature>("temperature.alert", "alert_temperature_celsius"),
    number<&Device::utilization>("utilization.npu,utilization.gpu", "utilization_percent", "%"),
    number<&Device::memory_total>("memory.total", "memory_total_bytes", "MiB"),
    number<&Device::memory_used>("memory.used", "memory_used_bytes", "MiB"),
    {"memory.free", "", free_memory, "MiB"},
    number<&Device::frequency>("clocks.current.sm,clocks.sm", "frequency_megahertz", "MHz"),
    number<&Device::max_frequency>("clocks.max.sm", "max_frequency_megahertz", "MHz"),
    number<&Device::link_width>("pcie.link.width.current", "pcie_lanes"),
    number<&Device::max_link_width>("pcie.link.width.max", "max_pcie_lanes"),
    number<&Device::ecc_corrected>("ecc.errors.corrected.volatile.total", "ecc_corrected_errors"),
    number<&Device::ecc_uncorrected>("ecc.errors.uncorrected.volatile.total",
                                     "ecc_uncorrected_errors"),
    number<&Device::link_errors>("link.errors", "link_errors"),
    number<&Device::xid>("xid", "xid"),
    text<&Device::slowed_by>("slowed_by", "slowed_by"),
    text<&Device::mig>("mig.mode.current", "mig")};

size_t find_field(std::string_view name) {
  std::string all;
  for (const Field& field : kFields) {
    const std::vector<std::string_view> names = split(field.names, ',');
    if (std::ranges::any_of(names, [&](auto known) { return equals_ignoring_case(known, name); }))
      return &field - kFields;
    all += fmt::format(" {}", names[0]);
  }
  throw UsageError(fmt::format("'{}' is no field; these are:{}", name, all));
}

std::string label_value(std::string_view value) {
  std::string quoted = "\"";
  for (const char c : printable(value)) quoted.append(c == '"' || c == '\\', '\\') += c;
  return quoted + '"';
}

Json number_json(Reading value) {
  const bool is_whole = value && std::abs(*value) < 1e18 && *value == std::floor(*value);
  return is_whole ? Json(static_cast<int64_t>(*value)) : or_null(value);
}

Json device_json(const Device& device) {
  Json object = {{"index", device.index}};
  for (const Field& field : kFields) {
    if (!field.key.empty()) {
      object[std::string(field.key)] =
          field.text != nullptr ? or_null(field.text(device)) : number_json(field.number(device));
    }
  }
  object["processes"] = device.tasks ? Json::array() : Json();
  for (const Task& task : device.tasks.value_or(std::vector<Task>())) {
    object["processes"].push_back({{"pid", task.pid},
                                   {"name", or_null(task.name)},
                                   {"cluster", number_json(task.cluster)},
                                   {"memory_bytes", number_json(task.memory)}});
  }
  return object;
}

}  // namespace

CsvQuery::CsvQuery(std::string_view fields, std::string_view format) {
  bool is_csv = false;
  for (const std::string_view word : split(format, ',')) {
    if (trim(word) == "csv") {
      is_csv = true;
    } else if (trim(word) == "noheader") {
      has_header_ = false;
    } else if (trim(word) == "nounits") {
      has_units_ = false;
    } else {
      throw UsageError("--format takes csv, noheader and nounits");
    }
  }
  if (!is_csv) throw UsageError("a query needs --format=csv");
  for (const std::string_view name : split(fields, ','))
    fields_.emplace_back(trim(name), trim(name) == "timestamp" ? SIZE_MAX : find_field(trim(name)));
}

std::string CsvQuery::header() const {
  std::string line;
  for (const auto& [name, number] : fields_) {
    const std::string_view unit = number == SIZE_MAX ? "" : kFields[number].unit;
    line += fmt::format("{}{}{}", line.empty() ? "" : ", ", name,
                        unit.empty() ? "" : fmt::format(" [{}]", unit));
  }
  return has_header_ ? line + '\n' : "";
}

std::string CsvQuery::rows(const Devices& devices) const {
  const auto cell = [&](const Field& field, const Device& device) {
    if (field.text != nullptr)
      return field.text(device).empty() ? "N/A" : csv_field(printable(field.text(device)));
    return figure(scaled(field.number(device), field.unit == "MiB" ? 1 / kMiB : 1), field.decimals,
                  has_units_ && !field.unit.empty() ? fmt::format(" {}", field.unit) : "");
  };
  std::string lines;
  for (const Device& device : devices) {
    for (const auto& field : fields_) {
      lines += field.second == SIZE_MAX ? timestamp("%Y/%m/%d %H:%M:%S.")
                                        : cell(kFields[field.second], device);
      lines += &field == &fields_.back() ? "\n" : ", ";
    }
  }
  return lines;
}

std::string prometheus_text(const Devices& devices) {
  std::string lines;
  const auto add = [&](std::string_view key, Reading (*value)(const Device&)) {
    std::string samples;
    for (const Device& device : devices) {
      if (!value(device)) continue;
      samples +=
          fmt::format("sonde_device_{}{{index=\"{}\",name={},bus_id={}}} {}\n", key, device.index,
                      label_value(device.name), label_value(device.bus_id), *value(device));
    }
    if (!samples.empty()) lines += fmt::format("# TYPE sonde_device_{} gauge\n{}", key, samples);
  };
  add("healthy", [](const Device& device) {
    return device.health == Health::denied ? Reading() : device.health == Health::ok;
  });
  for (const Field& field : kFields) {
    if (field.number != nullptr && !field.key.empty()) add(field.key, field.number);
  }
  return lines;
}

std::string devices_json(const Devices& devices, const std::vector<std::string>& warnings) {
  Json list = Json::array();
  for (const Device& device : devices) list.push_back(device_json(device));
  return dump({{"devices", list}, {"warnings", warnings}}) + '\n';
}

}  // namespace sonde::devices
