#include <algorithm>
#include <span>
#include <utility>

#include "base/error.h"
#include "devices/read/nvml_api.h"
#include "devices/read/pci.h"
#include "devices/xid.h"

namespace sonde::devices {
namespace {

using namespace nvml;

std::string nvml_status_text(int status) {
  if (status == kNoPermission) return "NVML denies permission";
  if (status == kDriverNotLoaded) return "NVML is there, but its driver is not loaded";
  if (status == kGpuIsLost) return "it has fallen off the bus";
  if (status == kResetRequired) return "it needs a reset";
  if (status == Library::kAbsent) return "this NVML lacks the call";
  return fmt::format("NVML returns {}", status);
}

std::string bus_id_of(const PciInfo& pci) { return bus_id(pci.domain, pci.bus, pci.device, 0); }

// One device's Xids. The driver tells only of those that come after the first look.
class XidWatch {
 public:
  void start(const Library& nvml, Handle device) {
    if (std::exchange(has_tried_, true) || nvml(nvmlEventSetCreate, &events_) != 0) return;
    is_on_ = nvml(nvmlDeviceRegisterEvents, device, kXidEvent, events_) == 0;
  }

  // Of equally grave ones, the first has set off the rest.
  Reading gravest(const Library& nvml) {
    constexpr int kMostAtOnce = 1024;
    Event event = {};
    for (int i = 0; is_on_ && i < kMostAtOnce; ++i) {
      if (nvml(nvmlEventSetWait_v2, events_, &event, 0) != 0) break;
      const auto number = static_cast<int64_t>(event.data);
      if (event.type == kXidEvent && xid_of(number).blame > xid_of(gravest_).blame)
        gravest_ = number;
    }
    return gravest_ != 0 ? Reading(gravest_) : std::nullopt;
  }

 private:
  EventSet events_ = nullptr;
  bool has_tried_ = false, is_on_ = false;
  int64_t gravest_ = 0;
};

// One device's calls. Any of them may be the one that finds it lost.
class NvmlReader {
 public:
  NvmlReader(const Library& nvml, Handle handle, Device& device)
      : nvml_(nvml), device_(device), handle_(handle) {}

  void read_identity() {
    device_.name = text(nvmlDeviceGetName);
    if (PciInfo pci = {}; ask(nvmlDeviceGetPciInfo_v3, &pci)) {
      device_.bus_id = bus_id_of(pci);
      device_.vendor_id = fmt::format("{:04x}", pci.ids & 0xffff);
      device_.device_id = fmt::format("{:04x}", pci.ids >> 16);
    }
  }

  void read_state() {
    if (Utilization use = {}; ask(nvmlDeviceGetUtilizationRates, &use))
      device_.utilization = use.gpu;
    if (!read_memory(nvmlDeviceGetMemoryInfo_v2)) read_memory(nvmlDeviceGetMemoryInfo);
    device_.temperature = number(nvmlDeviceGetTemperature, kCoreSensor);
    device_.alert_temperature = number(nvmlDeviceGetTemperatureThreshold, kSlowdownThreshold);
    device_.power = scaled(number(nvmlDeviceGetPowerUsage), 1e-3);
    device_.frequency = number(nvmlDeviceGetClockInfo, kSmClock);
    device_.ecc_uncorrected =
        number<uint64_t>(nvmlDeviceGetTotalEccErrors, kUncorrected, kSinceDriverLoad);
  }

  void read_health() {
    constexpr const char* kNeeds[] = {"", "it needs a reset", "its node needs a reboot",
                                      "its traffic to peers must be stopped",
                                      "it needs a reset, once its tasks have ended"};
    if (const Reading action = sum_of_fields({&kRecoveryAction, 1});
        action > 0 && action < std::size(kNeeds))
      report(kNeeds[static_cast<size_t>(*action)]);
    device_.link_errors = sum_of_fields(kLinkErrorFields);
    uint64_t reasons = 0;
    if (!ask(nvmlDeviceGetCurrentClocksEventReasons, &reasons) &&
        !ask(nvmlDeviceGetCurrentClocksThrottleReasons, &reasons))
      return;
    if ((reasons & kPowerCap) != 0) device_.slowed_by = kByPowerLimit;
    if ((reasons & kHardwareSlowdown) != 0) device_.slowed_by = kByHardware;
    if ((reasons & kThermal) != 0) device_.slowed_by = kByHeat;
  }

  void read_details() {
    if (unsigned mode = 0, pending = 0; ask(nvmlDeviceGetMigMode, &mode, &pending))
      device_.mig = mode != 0 ? "Enabled" : "Disabled";
    device_.serial = text(nvmlDeviceGetSerial);
    device_.uuid = text(nvmlDeviceGetUUID);
    device_.details.emplace_back("VBIOS", text(nvmlDeviceGetVbiosVersion));
    device_.shutdown_temperature = number(nvmlDeviceGetTemperatureThreshold, kShutdownThreshold);
    device_.power_limit = scaled(number(nvmlDeviceGetEnforcedPowerLimit), 1e-3);
    device_.max_frequency = number(nvmlDeviceGetMaxClockInfo, kSmClock);
    device_.link_width = number(nvmlDeviceGetCurrPcieLinkWidth);
    device_.max_link_width = number(nvmlDeviceGetMaxPcieLinkWidth);
    device_.ecc_corrected =
        number<uint64_t>(nvmlDeviceGetTotalEccErrors, kCorrected, kSinceDriverLoad);
    add_sensor(device_.temperatures, "GPU core", device_.temperature);
    add_sensor(device_.clocks, "sm", device_.frequency);
    add_sensor(device_.clocks, "memory", number(nvmlDeviceGetClockInfo, kMemoryClock));
    if (read_tasks(nvmlDeviceGetComputeRunningProcesses_v3))
      read_tasks(nvmlDeviceGetGraphicsRunningProcesses_v3);
    for (unsigned link = 0; link < kMostLinks; ++link) read_link(link);
  }

 private:
  bool ask(auto call, auto... arguments) {
    const int status = nvml_(call, handle_, arguments...);
    if (status == kGpuIsLost) throw Error(nvml_status_text(status));
    if (status == kResetRequired) report(nvml_status_text(status));
    return status == 0;
  }

  void report(std::string problem) {
    device_.health = Health::faulty;
    device_.problem = std::move(problem);
  }

  // Of those that this device has.
  Reading sum_of_fields(std::span<const unsigned> fields) {
    std::vector<FieldValue> values;
    for (const unsigned field : fields) values.push_back({field});
    Reading sum;
    if (!ask(nvmlDeviceGetFieldValues, std::ssize(values), values.data())) return sum;
    for (const FieldValue& value : values) {
      if (value.status != 0 || value.type < kUnsignedInt || value.type > kUnsignedLongLong)
        continue;
      const uint64_t count = value.type == kUnsignedInt ? value.bits & UINT32_MAX : value.bits;
      sum = sum.value_or(0) + static_cast<double>(count);
    }
    return sum;
  }

  template <typename Number = unsigned>
  Reading number(auto call, auto... arguments) {
    Number value = 0;
    return ask(call, arguments..., &value) ? Reading(value) : std::nullopt;
  }

  std::string text(auto call) {
    char buffer[256] = {};
    return ask(call, buffer + 0, sizeof buffer - 1) ? buffer : "";
  }

  template <typename Sizes>
  bool read_memory(Library::Call<Handle, Sizes*> call) {
    Sizes memory = {};
    if (!ask(call, &memory)) return false;
    device_.memory_used = memory.used;
    device_.memory_total = memory.total;
    return true;
  }

  bool read_tasks(auto call) {
    std::vector<Process> processes(4096);
    auto count = static_cast<unsigned>(processes.size());
    if (!ask(call, &count, processes.data())) return false;
    processes.resize(std::min<size_t>(count, processes.size()));
    std::vector<Task>& tasks = device_.tasks ? *device_.tasks : device_.tasks.emplace();
    for (const Process& process : processes) {
      if (std::ranges::count(tasks, process.pid, &Task::pid) > 0) continue;
      tasks.push_back({.pid = process.pid});
      if (process.memory != UINT64_MAX) tasks.back().memory = process.memory;
    }
    return true;
  }

  void read_link(unsigned link) {
    if (number<int>(nvmlDeviceGetNvLinkState, link).value_or(0) == 0) return;
    if (number<int>(nvmlDeviceGetNvLinkRemoteDeviceType, link) == kRemoteIsSwitch) {
      device_.links.emplace_back();
    } else if (PciInfo pci = {}; ask(nvmlDeviceGetNvLinkRemotePciInfo_v2, link, &pci)) {
      device_.links.push_back({.peer = bus_id_of(pci)});
    }
  }

  const Library& nvml_;
  Device& device_;
  Handle handle_;
};

class Nvidia : public Backend {
 public:
  std::vector<int64_t> open() override {
    nvml_.load({"libnvidia-ml.so.1"});
    unsigned count = 0;
    int status = nvml_(nvmlInit_v2);
    if (status == 0) status = nvml_(nvmlDeviceGetCount_v2, &count);
    if (status != 0) throw Error(nvml_status_text(status));
    if (char version[96] = {}; nvml_(nvmlSystemGetDriverVersion, version, sizeof version - 1) == 0)
      driver_ = version;
    xids_.resize(count);
    std::vector<int64_t> numbers;
    for (unsigned i = 0; i < count; ++i) numbers.push_back(i);
    return numbers;
  }

  void read(Device& device, Depth depth) override {
    device.driver = driver_;
    device.brand = "NVIDIA";
    // First, since the Xid of a lost device says why it is.
    device.xid = xids_[device.number].gravest(nvml_);
    Handle handle = nullptr;
    if (const int status = nvml_(nvmlDeviceGetHandleByIndex_v2, device.number, &handle)) {
      device.health = status == kNoPermission    ? Health::denied
                      : status == kResetRequired ? Health::faulty
                                                 : Health::lost;
      device.problem = nvml_status_text(status);
      return;
    }
    xids_[device.number].start(nvml_, handle);
    NvmlReader reader(nvml_, handle, device);
    reader.read_identity();
    reader.read_state();
    reader.read_health();
    if (depth == Depth::full) reader.read_details();
  }

  std::vector<Step> plan(const Device& device, const Operation& operation) override {
    if (operation.kind == Operation::Kind::reset)
      return {tool_step({"nvidia-smi", "--gpu-reset", "-i", std::to_string(device.number)})};
    if (operation.kind != Operation::Kind::frequency || !operation.text.empty()) return {};
    if (!device.max_frequency) fail("NVML does not tell this device's highest frequency");
    check_range("--freq", operation.value, 1, static_cast<int64_t>(*device.max_frequency));
    return {{fmt::format("call nvmlDeviceSetGpuLockedClocks({0}, {0})", operation.value),
             [this, number = device.number, mhz = operation.value] {
               Handle handle = nullptr;
               int status = nvml_(nvmlDeviceGetHandleByIndex_v2, number, &handle);
               if (status == 0) status = nvml_(nvmlDeviceSetGpuLockedClocks, handle, mhz, mhz);
               if (status != 0) fail("cannot set the frequency: {}", nvml_status_text(status));
             }}};
  }

 private:
  Library nvml_;
  std::string driver_;
  std::vector<XidWatch> xids_;  // Each is used by its device's thread alone.
};

}  // namespace

std::shared_ptr<Backend> make_nvidia_backend() { return std::make_shared<Nvidia>(); }

}  // namespace sonde::devices
