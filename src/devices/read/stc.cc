// Through what stc-smi prints, since Stream Computing documents no library.
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/program.h"
#include "base/text.h"
#include "devices/read/backend.h"
#include "devices/read/pci.h"

namespace sonde::devices {
namespace {

// "624.05M", "32C".
Reading number_of(std::string_view text) {
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const size_t power = end < text.size() ? std::string_view("BKMGT").find(text[end]) : 0;
  return scaled(parse_number(text.substr(0, end)), power < 5 ? std::pow(1024, power) : 1);
}

// Here "M" is megahertz.
Reading frequency_of(std::string_view text) { return number_of(text.substr(0, text.find('M'))); }

class OutputReader {
 public:
  explicit OutputReader(Device& device) : device_(device) {}

  void read(const std::string& line) {
    if (line.starts_with('|')) return read_summary(line);
    if (!read_sensor(line) && !read_cluster(line)) read_property(line);
  }

 private:
  static bool match(const std::string& line, const RE2& pattern, auto*... parts) {
    return RE2::PartialMatch(line, pattern, parts...);
  }

  void read_summary(const std::string& line) {
    static const RE2 kFirst(R"(^\|\s*(\d+)\s[^|]*\|[^|]*:[^|]*\|\s*(\S+?)\s*%?\s*\|)");
    static const RE2 kSecond(
        R"(^\|\s*\S+\s+(\S+)\s+(\S+?)\s*/\s*(\S+?)\s*\|[^|]*\|\s*(\S+?)\s*/\s*([^\s|]+))");
    static const RE2 kTask(R"(^\|\s*(\d+)\s+(\d+)\s+(\d+)\s+([^|]*?)\s+([^\s|]+)\s*\|$)");
    int64_t number = 0, cluster = 0, pid = 0;
    std::string a, b, c, d, e;
    if (line.find("Processes:") != std::string::npos) device_.tasks.emplace();
    if (device_.tasks && match(line, kTask, &number, &cluster, &pid, &a, &b)) {
      if (number == device_.number) device_.tasks->push_back({pid, a, cluster, number_of(b)});
    } else if (match(line, kFirst, &number, &a)) {
      is_own_row_ = number == device_.number;
      if (is_own_row_) device_.utilization = number_of(a);
    } else if (std::exchange(is_own_row_, false) && match(line, kSecond, &a, &b, &c, &d, &e)) {
      device_.temperature = number_of(a);
      device_.power = number_of(b);
      device_.power_limit = number_of(c);
      device_.memory_used = number_of(d);
      device_.memory_total = number_of(e);
    }
  }

  bool read_sensor(const std::string& line) {
    static const RE2 kVoltages(R"(vsoc:\s*(\d+)\s*mv\s+vmac:\s*(\d+))");
    static const RE2 kClock(R"(^stc device (.+) frequency (\d+))");
    // The tool misspells it on one line.
    static const RE2 kTemperature(R"(^(.+) temper(?:ature|taure) (\d+(?:\.\d+)?))");
    std::string a, b;
    if (match(line, kVoltages, &a, &b)) {
      add_sensor(device_.voltages, "vsoc", number_of(a));
      add_sensor(device_.voltages, "vmac", number_of(b));
    } else if (match(line, kClock, &a, &b)) {
      add_sensor(device_.clocks, a, number_of(b));
    } else if (match(line, kTemperature, &a, &b)) {
      add_sensor(device_.temperatures, a, number_of(b));
    }
    return !a.empty();
  }

  bool read_cluster(const std::string& line) {
    static const RE2 kTitle(R"(^Cluster (\d+):)");
    static const RE2 kState(R"(Frequency:\s*(\S+)\s+DMA count:\s*(\S+)\s+Util:\s*(\S+?)\s*%?\s+)"
                            R"(Status:\s*(\S+)\s+Memory Used / Total:\s*(\S+)\s*/\s*(\S+))");
    int64_t number = 0;
    if (match(line, kTitle, &number)) device_.clusters.push_back({number});
    if (device_.clusters.empty()) return false;
    Cluster& cluster = device_.clusters.back();
    if (std::string a, b, c, d, e, f; match(line, kState, &a, &b, &c, &d, &e, &f)) {
      cluster = {cluster.number, frequency_of(a), number_of(b), number_of(c), d,
                 number_of(e),   number_of(f)};
      if (d == "DEAD") report(fmt::format("cluster {} is dead", cluster.number));
    }
    return true;
  }

  void read_property(const std::string& line) {
    static const RE2 kIds(R"(^Vendor:\s*(\w+)\s+Device:\s*(\w+))");
    static const RE2 kProperty(R"(^([A-Z][\w ]*):\s*(.*))");
    constexpr std::pair<std::string_view, std::string Device::*> kTexts[] = {
        {"Product Name", &Device::name},
        {"Product Brand", &Device::brand},
        {"Sn", &Device::serial},
        {"Bus", &Device::bus_id},
        {"Current link speed", &Device::link_speed},
        {"Max link speed", &Device::max_link_speed},
        {"Driver", &Device::driver}};
    constexpr std::pair<std::string_view, Reading Device::*> kNumbers[] = {
        {"Temperature", &Device::temperature},
        {"AlertTemperature", &Device::alert_temperature},
        {"ShutdownTemperature", &Device::shutdown_temperature},
        {"Power", &Device::power},
        {"Current link width", &Device::link_width},
        {"Max link width", &Device::max_link_width}};
    std::string key, value;
    if (match(line, kIds, &device_.vendor_id, &device_.device_id) ||
        !match(line, kProperty, &key, &value) || value == "N/A")
      return;
    for (const auto& [name, member] : kTexts) {
      if (name == key) return (void)(device_.*member = value);
    }
    for (const auto& [name, member] : kNumbers) {
      if (name == key) return (void)(device_.*member = number_of(value));
    }
    if (key == "Frequency") {
      device_.frequency = frequency_of(value);
    } else if (key == "Status") {
      if (value != "on") report("its status is " + value);
    } else if (key != "NPU" && key != "Cluster count") {
      device_.details.emplace_back(key, value);
    }
  }

  void report(const std::string& problem) {
    device_.health = Health::faulty;
    device_.problem += (device_.problem.empty() ? "" : "; ") + problem;
  }

  Device& device_;
  bool is_own_row_ = false;
};

// Without the summary, the clusters tell.
void total_clusters(Device& device) {
  const auto sum = [&](Reading Cluster::* member) {
    Reading total = 0;
    for (const Cluster& cluster : device.clusters)
      total = total && cluster.*member ? Reading(*total + *(cluster.*member)) : std::nullopt;
    return total;
  };
  if (device.clusters.empty()) return;
  device.memory_used = sum(&Cluster::memory_used);
  device.memory_total = sum(&Cluster::memory_total);
  device.utilization =
      scaled(sum(&Cluster::utilization), 1 / static_cast<double>(device.clusters.size()));
}

class Stc : public Backend {
 public:
  explicit Stc(Seconds patience) : patience_(patience) {}

  std::vector<int64_t> open() override {
    tool_ = find_program("stc-smi");
    if (tool_.empty()) fail("it is not on the PATH");
    const std::string list = output_of({tool_, "--list"}, patience_);
    std::vector<int64_t> numbers;
    for (std::string_view line : split_lines(list)) {
      if (take_word(line) == "NPU:" && parse_integer(trim(line)))
        numbers.push_back(*parse_integer(trim(line)));
    }
    return numbers;
  }

  void read(Device& device, Depth depth) override {
    const std::string id = std::to_string(device.number);
    read_stc_output(output_of({tool_, "-q", "-i", id}, patience_), device);
    if (device.name.empty()) fail("stc-smi -q does not describe it");
    total_clusters(device);
    if (depth == Depth::sample) return;
    for (const char* sensors : {"-v", "--freq", "--temperature"})
      try_to_add({tool_, "-g", sensors, "-i", id}, device);
    // The summary covers all devices, so another one may hold it up.
    try_to_add({tool_}, device);
  }

  std::vector<Step> plan(const Device& device, const Operation& operation) override {
    using enum Operation::Kind;
    const auto step = [&](std::vector<std::string> words) {
      words.insert(words.begin(), "stc-smi");
      std::erase(words, "");
      words.insert(words.end(), {"-i", std::to_string(device.number)});
      return tool_step(std::move(words));
    };
    const auto in_range = [&](const char* option, int64_t least, int64_t most) {
      check_range(option, operation.value, least, most);
      return fmt::format("{}={}", option, operation.value);
    };
    switch (operation.kind) {
      case soc_voltage: return {step({"-s", in_range("--vsoc", 800, 950)})};
      case mac_voltage: return {step({"-s", in_range("--vmac", 550, 950)})};
      case frequency:
        if (operation.value != 900 && operation.value != 1000)
          throw UsageError("--freq takes 900 or 1000 on this device");
        return {step({"-s", fmt::format("--freq={}", operation.value), operation.text})};
      case shutdown_threshold: return {step({"-m", in_range("--shutdown-threshold", 25, 95)})};
      case monitor_on: return {step({"-m", "--enable"})};
      case monitor_off: return {step({"-m", "--disable"})};
      case temperature_alarm:
        return {step({"-m", fmt::format("--temperature={}", operation.value)})};
      case voltage_alarm:
        return {step({"-m", fmt::format("--base={}", operation.value),
                      fmt::format("--offset={}", operation.span)})};
      case save: return {step({"--save"})};
      case reset: return {step({"-r"})};
      case startup: return {step({"--startup"})};
      case upgrade: return {step({"-u", operation.text})};
      case mcu_upgrade: return {step({"--mcu-upgrade", operation.text})};
    }
    return {};
  }

 private:
  void try_to_add(const std::vector<std::string>& command, Device& device) const {
    try {
      read_stc_output(output_of(command, patience_ / 5), device);
    } catch (const Error& error) {
      device.details.emplace_back("Not read", error.what());
    }
  }

  Seconds patience_;
  std::string tool_;
};

}  // namespace

void read_stc_output(std::string_view text, Device& device) {
  OutputReader reader(device);
  for (const std::string_view line : split_lines(text)) reader.read(std::string(trim(line)));
}

std::shared_ptr<Backend> make_stc_backend(Seconds patience) {
  return std::make_shared<Stc>(patience);
}

}  // namespace sonde::devices
