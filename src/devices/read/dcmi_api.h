// The part of DCMI that sonde calls.
#pragma once

#include "devices/read/backend.h"

namespace sonde::devices::dcmi {

struct ChipInfo {
  char type[32], name[32], version[32];
  unsigned cores;
  char spare[32];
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
SONDE_LIBRARY_CALL(dcmi_get_topo_info_by_device_id, int, int, int, int, int*)
SONDE_LIBRARY_CALL(dcmi_get_netdev_brother_device, int, int, int*)
SONDE_LIBRARY_CALL(dcmiv2_init)
SONDE_LIBRARY_CALL(dcmiv2_get_driver_version, char*, unsigned)
SONDE_LIBRARY_CALL(dcmiv2_get_device_list, int*, int*, int)

// Up to Ascend A3 a device is a chip on a card. From Ascend 950 on it has one id, and other calls.
template <typename... Parameters>
struct DeviceCall {
  Library::Call<int, int, Parameters...> by_card;
  Library::Call<int, Parameters...> by_id;  // It has no name where there is no such call.
};

#define SONDE_DCMI_CALLS(X)                                                                        \
  X(kChipInfo, dcmi_get_device_chip_info, dcmiv2_get_device_chip_info, ChipInfo*)                  \
  X(kPcieInfo, dcmi_get_device_pcie_info_v2, dcmiv2_get_device_pcie_info, PcieInfo*)               \
  X(kLabel, dcmi_get_device_elabel_info, dcmiv2_get_device_elabel_info, Label*)                    \
  X(kHealth, dcmi_get_device_health, dcmiv2_get_device_health, unsigned*)                          \
  X(kErrorCodes, dcmi_get_device_errorcode_v2, dcmiv2_get_device_error_code_list, int*, unsigned*, \
    unsigned)                                                                                      \
  X(kErrorText, dcmi_get_device_errorcode_string, dcmiv2_get_device_error_info, unsigned, char*,   \
    int)                                                                                           \
  X(kTemperature, dcmi_get_device_temperature, dcmiv2_get_device_temperature, int*)                \
  X(kPower, dcmi_get_device_power_info, dcmiv2_get_device_power_info, int*)                        \
  X(kVoltage, dcmi_get_device_voltage, dcmiv2_get_device_voltage, unsigned*)                       \
  X(kFrequency, dcmi_get_device_frequency, dcmiv2_get_device_frequency, int, unsigned*)            \
  X(kUtilization, dcmi_get_device_utilization_rate, dcmiv2_get_device_utilization_rate, int,       \
    unsigned*)                                                                                     \
  X(kHbmInfo, dcmi_get_device_hbm_info, dcmiv2_get_device_hbm_info, HbmInfo*)                      \
  X(kDdrInfo, dcmi_get_device_memory_info_v3, , DdrInfo*)                                          \
  X(kEccInfo, dcmi_get_device_ecc_info, dcmiv2_get_device_ecc_info, int, EccInfo*)                 \
  X(kProcesses, dcmi_get_device_resource_info, dcmiv2_get_device_proc_mem_info, ProcessInfo*,      \
    int*)                                                                                          \
  X(kReset, dcmi_set_device_reset, dcmiv2_reset_device, int)

#define SONDE_DCMI_CALL(name, by_card, by_id, ...) \
  constexpr DeviceCall<__VA_ARGS__> name{{#by_card}, {#by_id}};
SONDE_DCMI_CALLS(SONDE_DCMI_CALL)

constexpr int kDdrClock = 1, kHbmClock = 6, kCoreClock = 7, kRatedClock = 9;
constexpr int kCoreUse = 2, kDdrEcc = 0, kHbmEcc = 2, kInBand = 1;
constexpr int kHccs = 3, kSwitchedHccs = 7;
constexpr int kTimeout = -8006, kNoDevice = -8008, kNotReady = -8012, kUnsupported = -8255;

}  // namespace sonde::devices::dcmi
