// Through DCMI.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <span>

#include "base/error.h"
#include "devices/read/dcmi_api.h"
#include "devices/read/pci.h"

namespace sonde::devices {
namespace {

using namespace dcmi;

std::string dcmi_status_text(int status) {
  static const std::map<int, const char*> kMeanings = {{-8002, "not permitted"},
                                                       {kTimeout, "timed out"},
                                                       {kNoDevice, "no such device"},
                                                       {kNotReady, "not ready"},
                                                       {-8013, "not available in a container"},
                                                       {kUnsupported, "not supported"}};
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
  std::optional<int> card;  // Without one, `chip` is the device's id.
  int chip = 0;

  int call(const Library& dcmi, auto what, auto... arguments) const {
    return card ? dcmi(what.by_card, *card, chip, arguments...)
                : dcmi(what.by_id, chip, arguments...);
  }
};

class DcmiReader {
 public:
  DcmiReader(const Library& dcmi, Chip chip, Device& device)
      : dcmi_(dcmi), chip_(chip), device_(device) {}

  void read_identity() {
    device_.brand = "Huawei";
    if (ChipInfo info = {}; ask(kChipInfo, &info))
      device_.name = text_of(info.type) + ' ' + text_of(info.name);
    if (PcieInfo pci = {}; ask(kPcieInfo, &pci)) {
      device_.bus_id = bus_id(pci.domain, pci.bus, pci.slot, pci.function);
      device_.vendor_id = fmt::format("{:04x}", pci.vendor);
      device_.device_id = fmt::format("{:04x}", pci.device);
    }
  }

  void read_health() {
    constexpr const char* kLevels[] = {"", "warning", "alarm", "critical"};
    unsigned level = 0;
    const int status = chip_.call(dcmi_, kHealth, &level);
    if (status == kTimeout || status == kNoDevice || status == kNotReady)
      throw Error(dcmi_status_text(status));
    if (status != 0 || level == 0) return;
    if (level >= std::size(kLevels)) fail("DCMI gives its health as {:#x}", level);
    device_.health = Health::faulty;
    device_.problem = kLevels[level];
    unsigned codes[128] = {};
    int count = 0;
    ask(kErrorCodes, &count, codes + 0, std::size(codes));
    for (const unsigned code : std::span(codes, std::clamp<int>(count, 0, std::size(codes)))) {
      char text[256] = {};
      ask(kErrorText, code, text + 0, sizeof text);
      device_.problem += fmt::format("; {:#x} {}", code, text_of(text));
    }
  }

  void read_state() {
    device_.temperature = number<int>(kTemperature);
    device_.power = scaled(number<int>(kPower), 0.1);
    device_.frequency = number(kFrequency, kCoreClock);
    device_.utilization = number(kUtilization, kCoreUse);
    HbmInfo hbm = {};
    const bool has_hbm = ask(kHbmInfo, &hbm) && hbm.total_mib > 0;
    if (has_hbm) {
      set_memory(hbm.used_mib, hbm.total_mib);
    } else if (DdrInfo ddr = {}; ask(kDdrInfo, &ddr) && ddr.total_mib > 0) {
      set_memory(ddr.total_mib - ddr.available_mib, ddr.total_mib);
    }
    if (EccInfo ecc = {}; ask(kEccInfo, has_hbm ? kHbmEcc : kDdrEcc, &ecc) && ecc.enabled != 0) {
      device_.ecc_corrected = ecc.single_bit;
      device_.ecc_uncorrected = ecc.double_bit;
    }
    add_sensor(device_.temperatures, "NPU core", device_.temperature);
    if (has_hbm) add_sensor(device_.temperatures, "HBM", hbm.temperature);
  }

  void read_details() {
    if (Label label = {}; ask(kLabel, &label)) device_.serial = text_of(label.serial);
    if (chip_.card)
      device_.details.emplace_back("Card and chip", fmt::format("{}, {}", *chip_.card, chip_.chip));
    device_.max_frequency = number(kFrequency, kRatedClock);
    add_sensor(device_.voltages, "core", scaled(number(kVoltage), 10));
    add_sensor(device_.clocks, "core", device_.frequency);
    add_sensor(device_.clocks, "hbm", number(kFrequency, kHbmClock));
    add_sensor(device_.clocks, "ddr", number(kFrequency, kDdrClock));
    // The call takes no capacity. The driver gives at most 64.
    ProcessInfo processes[1024] = {};
    int count = 0;
    if (!ask(kProcesses, processes + 0, &count)) return;
    device_.tasks.emplace();
    for (const ProcessInfo& process : std::span(processes, std::clamp(count, 0, 1024)))
      device_.tasks->push_back({.pid = process.pid, .memory = process.memory});
  }

 private:
  bool ask(auto call, auto... arguments) const {
    return chip_.call(dcmi_, call, arguments...) == 0;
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
    int status = dcmi_(dcmi_init);
    const bool has_cards = status != kUnsupported && status != Library::kAbsent;
    if (!has_cards) status = dcmi_(dcmiv2_init);
    if (status == 0) status = has_cards ? list_cards() : list_devices();
    if (status != 0) throw Error(dcmi_status_text(status));
    if (char version[256] = {};
        dcmi_(has_cards ? dcmi_get_driver_version : dcmiv2_get_driver_version, version,
              sizeof version) == 0)
      driver_ = text_of(version);
    return numbers_of([](Chip) { return true; });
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
    if (operation.kind == Operation::Kind::mcu_upgrade && chip.card) {
      return {tool_step({"npu-smi", "upgrade", "-t", "mcu", "-i", std::to_string(*chip.card), "-f",
                         operation.text})};
    }
    if (operation.kind != Operation::Kind::reset) return {};
    return {{chip.card ? fmt::format("call {}({}, {})", kReset.by_card.name, *chip.card, chip.chip)
                       : fmt::format("call {}({})", kReset.by_id.name, chip.chip),
             [this, chip] {
               if (const int status = chip.call(dcmi_, kReset, kInBand))
                 fail("cannot reset it: {}", dcmi_status_text(status));
             }}};
  }

  // A product that is not known here counts as one whose devices are all reset together.
  std::vector<int64_t> reach_of_reset(const Device& device) override {
    constexpr std::string_view k310 = "d100", k310P = "d500", kA2 = "d802", kA3 = "d803";
    const Chip own = chips_.at(device.number);
    const std::string& product = device.device_id;
    int sibling = own.card.value_or(0);
    const bool is_bounded =
        own.card && (product == k310 || product == k310P || (product == kA2 && lacks_hccs(own)) ||
                     (product == kA3 &&
                      dcmi_(dcmi_get_netdev_brother_device, *own.card, own.chip, &sibling) == 0));
    return numbers_of(
        [&](Chip other) { return !is_bounded || other.card == own.card || other.card == sibling; });
  }

 private:
  std::vector<int64_t> numbers_of(auto is_wanted) const {
    std::vector<int64_t> numbers;
    for (const auto& [number, chip] : chips_) {
      if (is_wanted(chip)) numbers.push_back(number);
    }
    return numbers;
  }

  bool lacks_hccs(Chip own) const {
    const auto may_be_linked = [&](Chip other) {
      int kind = 0;
      return other.card != own.card && (dcmi_(dcmi_get_topo_info_by_device_id, *own.card, own.chip,
                                              *other.card, other.chip, &kind) != 0 ||
                                        kind == kHccs || kind == kSwitchedHccs);
    };
    return numbers_of(may_be_linked).empty();
  }

  int list_devices() {
    int ids[64] = {};
    int count = 0;
    const int status = dcmi_(dcmiv2_get_device_list, ids, &count, std::size(ids));
    for (const int id : std::span(ids, std::clamp<int>(count, 0, std::size(ids))))
      chips_[id] = {.chip = id};
    return status;
  }

  int list_cards() {
    int cards[64] = {};
    int count = 0;
    const int status = dcmi_(dcmi_get_card_list, &count, cards, std::size(cards));
    for (const int card : std::span(cards, std::clamp<int>(count, 0, std::size(cards))))
      add_card(card);
    return status;
  }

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
