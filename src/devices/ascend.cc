// Through DCMI, in which a device is a chip on a card.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <span>

#include "base/error.h"
#include "devices/backend.h"
#include "devices/pci.h"

namespace sonde::devices {
namespace {

struct ChipInfo {
  char type[32], name[32], version[32];
  unsigned cores;
};

struct PcieInfo {
  unsigned vendor, subvendor, device, subdevice, domain, bus, slot, function;
  char spare[32];
};

struct HbmInfo {
  uint64_t total_mib;
  unsigned frequency;
  uint64_t used_mib;
  int temperature;
  unsigned bandwidth_use;
};

struct DdrInfo {
  uint64_t total_mib, available_mib;
  char rest[96];
};

// Releases differ in how many pairs follow.
struct EccInfo {
  int enabled;
  unsigned single_bit, double_bit, rest[13];
};

struct Label {
  char product[256], model[256], maker[256], date[256], serial[256];
};

struct ProcessInfo {
  int pid;
  uint64_t memory;
};

SONDE_LIBRARY_CALL(dcmi_init)
SONDE_LIBRARY_CALL(dcmi_get_driver_version, char*, unsigned)
SONDE_LIBRARY_CALL(dcmi_get_card_list, int*, int*, int)
SONDE_LIBRARY_CALL(dcmi_get_device_num_in_card, int, int*)
SONDE_LIBRARY_CALL(dcmi_get_device_logic_id, int*, int, int)
SONDE_LIBRARY_CALL(dcmi_get_device_chip_info, int, int, ChipInfo*)
SONDE_LIBRARY_CALL(dcmi_get_device_pcie_info_v2, int, int, PcieInfo*)
SONDE_LIBRARY_CALL(dcmi_get_device_elabel_info, int, int, Label*)
SONDE_LIBRARY_CALL(dcmi_get_device_health, int, int, unsigned*)
SONDE_LIBRARY_CALL(dcmi_get_device_errorcode_v2, int, int, int*, unsigned*, unsigned)
SONDE_LIBRARY_CALL(dcmi_get_device_errorcode_string, int, int, unsigned, char*, int)
SONDE_LIBRARY_CALL(dcmi_get_device_temperature, int, int, int*)
SONDE_LIBRARY_CALL(dcmi_get_device_power_info, int, int, int*)
SONDE_LIBRARY_CALL(dcmi_get_device_voltage, int, int, unsigned*)
SONDE_LIBRARY_CALL(dcmi_get_device_frequency, int, int, int, unsigned*)
SONDE_LIBRARY_CALL(dcmi_get_device_utilization_rate, int, int, int, unsigned*)
SONDE_LIBRARY_CALL(dcmi_get_device_hbm_info, int, int, HbmInfo*)
SONDE_LIBRARY_CALL(dcmi_get_device_memory_info_v3, int, int, DdrInfo*)
SONDE_LIBRARY_CALL(dcmi_get_device_ecc_info, int, int, int, EccInfo*)
SONDE_LIBRARY_CALL(dcmi_get_device_resource_info, int, int, ProcessInfo*, int*)
SONDE_LIBRARY_CALL(dcmi_set_device_reset, int, int, int)

constexpr int kDdrClock = 1, kHbmClock = 6, kCoreClock = 7, kRatedClock = 9;
constexpr int kCoreUse = 2, kDdrEcc = 0, kHbmEcc = 2, kInBand = 1;
constexpr int kTimeout = -8006, kNoDevice = -8008, kNotReady = -8012;

std::string dcmi_status_text(int status) {
  static const std::map<int, const char*> kMeanings = {{-8002, "not permitted"},
                                                       {kTimeout, "timed out"},
                                                       {kNoDevice, "no such device"},
                                                       {kNotReady, "not ready"},
                                                       {-8013, "not available in a container"},
                                                       {-8255, "not supported"}};
  if (status == Library::kAbsent) return "this DCMI lacks the call";
  const auto meaning = kMeanings.find(status);
  return fmt::format("DCMI returns {}{}", status,
                     meaning == kMeanings.end() ? "" : fmt::format(" ({})", meaning->second));
}

template <size_t N>
std::string text_of(const char (&text)[N]) {
  return {text, strnlen(text, N)};
}

struct Chip {
  int card = 0;
  int chip = 0;
};

class DcmiReader {
 public:
  DcmiReader(const Library& dcmi, Chip chip, Device& device)
      : dcmi_(dcmi), chip_(chip), device_(device) {}

  void read_identity() {
    device_.brand = "Huawei";
    if (ChipInfo info = {}; ask(dcmi_get_device_chip_info, &info))
      device_.name = text_of(info.type) + ' ' + text_of(info.name);
    if (PcieInfo pci = {}; ask(dcmi_get_device_pcie_info_v2, &pci)) {
      device_.bus_id = bus_id(pci.domain, pci.bus, pci.slot, pci.function);
      device_.vendor_id = fmt::format("{:04x}", pci.vendor);
      device_.device_id = fmt::format("{:04x}", pci.device);
    }
  }

  void read_health() {
    constexpr const char* kLevels[] = {"", "warning", "alarm", "critical"};
    unsigned level = 0;
    const int status = dcmi_(dcmi_get_device_health, chip_.card, chip_.chip, &level);
    if (status == kTimeout || status == kNoDevice || status == kNotReady)
      throw Error(dcmi_status_text(status));
    if (status != 0 || level == 0) return;
    if (level >= std::size(kLevels)) fail("DCMI gives its health as {:#x}", level);
    device_.health = Health::faulty;
    device_.problem = kLevels[level];
    unsigned codes[128] = {};
    int count = 0;
    ask(dcmi_get_device_errorcode_v2, &count, codes + 0, std::size(codes));
    for (const unsigned code : std::span(codes, std::clamp<int>(count, 0, std::size(codes)))) {
      char text[256] = {};
      ask(dcmi_get_device_errorcode_string, code, text + 0, sizeof text);
      device_.problem += fmt::format("; {:#x} {}", code, text_of(text));
    }
  }

  void read_state() {
    device_.temperature = number<int>(dcmi_get_device_temperature);
    device_.power = scaled(number<int>(dcmi_get_device_power_info), 0.1);
    device_.frequency = number(dcmi_get_device_frequency, kCoreClock);
    device_.utilization = number(dcmi_get_device_utilization_rate, kCoreUse);
    HbmInfo hbm = {};
    const bool has_hbm = ask(dcmi_get_device_hbm_info, &hbm) && hbm.total_mib > 0;
    if (has_hbm) {
      set_memory(hbm.used_mib, hbm.total_mib);
    } else if (DdrInfo ddr = {}; ask(dcmi_get_device_memory_info_v3, &ddr) && ddr.total_mib > 0) {
      set_memory(ddr.total_mib - ddr.available_mib, ddr.total_mib);
    }
    if (EccInfo ecc = {};
        ask(dcmi_get_device_ecc_info, has_hbm ? kHbmEcc : kDdrEcc, &ecc) && ecc.enabled != 0) {
      device_.ecc_corrected = ecc.single_bit;
      device_.ecc_uncorrected = ecc.double_bit;
    }
    add_sensor(device_.temperatures, "NPU core", device_.temperature);
    if (has_hbm) add_sensor(device_.temperatures, "HBM", hbm.temperature);
  }

  void read_details() {
    if (Label label = {}; ask(dcmi_get_device_elabel_info, &label))
      device_.serial = text_of(label.serial);
    device_.details.emplace_back("Card and chip", fmt::format("{}, {}", chip_.card, chip_.chip));
    device_.max_frequency = number(dcmi_get_device_frequency, kRatedClock);
    add_sensor(device_.voltages, "core", scaled(number(dcmi_get_device_voltage), 10));
    add_sensor(device_.clocks, "core", device_.frequency);
    add_sensor(device_.clocks, "hbm", number(dcmi_get_device_frequency, kHbmClock));
    add_sensor(device_.clocks, "ddr", number(dcmi_get_device_frequency, kDdrClock));
    // The call takes no capacity. The driver gives at most 64.
    ProcessInfo processes[1024] = {};
    int count = 0;
    if (!ask(dcmi_get_device_resource_info, processes + 0, &count)) return;
    device_.tasks.emplace();
    for (const ProcessInfo& process : std::span(processes, std::clamp(count, 0, 1024)))
      device_.tasks->push_back({.pid = process.pid, .memory = process.memory});
  }

 private:
  bool ask(auto call, auto... arguments) const {
    return dcmi_(call, chip_.card, chip_.chip, arguments...) == 0;
  }

  template <typename Number = unsigned>
  Reading number(auto call, auto... arguments) const {
    Number value = 0;
    return ask(call, arguments..., &value) ? Reading(value) : std::nullopt;
  }

  void set_memory(uint64_t used_mib, uint64_t total_mib) {
    device_.memory_used = scaled(used_mib, kMiB);
    device_.memory_total = scaled(total_mib, kMiB);
  }

  const Library& dcmi_;
  Chip chip_;
  Device& device_;
};

class Ascend : public Backend {
 public:
  std::vector<int64_t> open() override {
    dcmi_.load({"libdcmi.so", "/usr/local/dcmi/libdcmi.so",
                "/usr/local/Ascend/driver/lib64/driver/libdcmi.so"});
    int cards[64] = {};
    int count = 0;
    int status = dcmi_(dcmi_init);
    if (status == 0) status = dcmi_(dcmi_get_card_list, &count, cards, std::size(cards));
    if (status != 0) throw Error(dcmi_status_text(status));
    if (char version[256] = {}; dcmi_(dcmi_get_driver_version, version, sizeof version) == 0)
      driver_ = text_of(version);
    for (const int card : std::span(cards, std::clamp<int>(count, 0, std::size(cards))))
      add_card(card);
    std::vector<int64_t> numbers;
    for (const auto& [number, chip] : chips_) numbers.push_back(number);
    return numbers;
  }

  void read(Device& device, Depth depth) override {
    device.driver = driver_;
    DcmiReader reader(dcmi_, chips_.at(device.number), device);
    reader.read_identity();
    reader.read_health();
    reader.read_state();
    if (depth == Depth::full) reader.read_details();
  }

  std::vector<Step> plan(const Device& device, const Operation& operation) override {
    const Chip chip = chips_.at(device.number);
    if (operation.kind == Operation::Kind::mcu_upgrade) {
      return {tool_step({"npu-smi", "upgrade", "-t", "mcu", "-i", std::to_string(chip.card), "-f",
                         operation.text})};
    }
    if (operation.kind != Operation::Kind::reset) return {};
    return {{fmt::format("call dcmi_set_device_reset({}, {})", chip.card, chip.chip), [this, chip] {
               if (const int status = dcmi_(dcmi_set_device_reset, chip.card, chip.chip, kInBand))
                 fail("cannot reset it: {}", dcmi_status_text(status));
             }}};
  }

 private:
  // A card that does not answer still counts as one device.
  void add_card(int card) {
    int count = 0;
    if (dcmi_(dcmi_get_device_num_in_card, card, &count) != 0) count = 1;
    for (int chip = 0; chip < std::min(count, 64); ++chip) {
      int number = 0;
      if (dcmi_(dcmi_get_device_logic_id, &number, card, chip) != 0)
        number = 1000 + static_cast<int>(chips_.size());
      chips_[number] = {card, chip};
    }
  }

  Library dcmi_;
  std::string driver_;
  std::map<int64_t, Chip> chips_;
};

}  // namespace

std::shared_ptr<Backend> make_ascend_backend() { return std::make_shared<Ascend>(); }

}  // namespace sonde::devices
