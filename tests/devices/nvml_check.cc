// Compiles only if sonde's declarations agree with NVIDIA's header.
#include <nvml.h>

#include <cstddef>

#include "devices/read/nvml_api.h"

using namespace sonde::devices;
using namespace sonde::devices::nvml;

template <typename Theirs, typename Ours>
constexpr bool agrees() {
  if constexpr (std::is_same_v<Ours, Handle>) {
    return std::is_same_v<Theirs, nvmlDevice_t>;
  } else if constexpr (std::is_same_v<Ours, EventSet>) {
    return std::is_same_v<Theirs, nvmlEventSet_t>;
  } else if constexpr (std::is_pointer_v<Ours>) {
    return std::is_pointer_v<Theirs> &&
           agrees<std::remove_pointer_t<Theirs>, std::remove_pointer_t<Ours>>();
  } else {
    return sizeof(Theirs) == sizeof(Ours) && std::is_class_v<Theirs> == std::is_class_v<Ours>;
  }
}

template <typename... Theirs, typename... Ours>
constexpr bool agrees(nvmlReturn_t (*)(Theirs...), Library::Call<Ours...>) {
  return (agrees<Theirs, Ours>() && ...);
}

#define CHECK(name, ...) static_assert(agrees(::name, nvml::name));
SONDE_NVML_CALLS(CHECK)

#define SAME_PLACE(Theirs, theirs, Ours, ours) \
  static_assert(offsetof(Theirs, theirs) == offsetof(Ours, ours))
SAME_PLACE(nvmlPciInfo_t, domain, PciInfo, domain);
SAME_PLACE(nvmlPciInfo_t, bus, PciInfo, bus);
SAME_PLACE(nvmlPciInfo_t, device, PciInfo, device);
SAME_PLACE(nvmlPciInfo_t, pciDeviceId, PciInfo, ids);
SAME_PLACE(nvmlMemory_t, used, Memory, used);
SAME_PLACE(nvmlMemory_t, total, Memory, total);
SAME_PLACE(nvmlMemory_v2_t, used, Memory2, used);
SAME_PLACE(nvmlMemory_v2_t, total, Memory2, total);
SAME_PLACE(nvmlUtilization_t, gpu, Utilization, gpu);
SAME_PLACE(nvmlProcessInfo_t, usedGpuMemory, Process, memory);
SAME_PLACE(nvmlFieldValue_t, valueType, FieldValue, type);
SAME_PLACE(nvmlFieldValue_t, nvmlReturn, FieldValue, status);
SAME_PLACE(nvmlFieldValue_t, value, FieldValue, bits);
SAME_PLACE(nvmlEventData_t, eventType, Event, type);
SAME_PLACE(nvmlEventData_t, eventData, Event, data);

static_assert(Memory2().version == nvmlMemory_v2 && kMostLinks >= NVML_NVLINK_MAX_LINKS);
static_assert(kNoPermission == NVML_ERROR_NO_PERMISSION && kGpuIsLost == NVML_ERROR_GPU_IS_LOST);
static_assert(kDriverNotLoaded == NVML_ERROR_DRIVER_NOT_LOADED);
static_assert(kSmClock == NVML_CLOCK_SM && kMemoryClock == NVML_CLOCK_MEM);
static_assert(kCoreSensor == NVML_TEMPERATURE_GPU && kSinceDriverLoad == NVML_VOLATILE_ECC);
static_assert(kShutdownThreshold == NVML_TEMPERATURE_THRESHOLD_SHUTDOWN);
static_assert(kSlowdownThreshold == NVML_TEMPERATURE_THRESHOLD_SLOWDOWN);
static_assert(kCorrected == NVML_MEMORY_ERROR_TYPE_CORRECTED);
static_assert(kUncorrected == NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
static_assert(kRemoteIsSwitch == NVML_NVLINK_DEVICE_TYPE_SWITCH);
static_assert(kResetRequired == NVML_ERROR_RESET_REQUIRED);
static_assert(kXidEvent == nvmlEventTypeXidCriticalError);
static_assert(kPowerCap == nvmlClocksEventReasonSwPowerCap);
static_assert(kThermal ==
              (nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown));
static_assert(kHardwareSlowdown ==
              (nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonHwPowerBrakeSlowdown));
static_assert(kUnsignedInt == NVML_VALUE_TYPE_UNSIGNED_INT &&
              kUnsignedLong == NVML_VALUE_TYPE_UNSIGNED_LONG &&
              kUnsignedLongLong == NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
static_assert(kRecoveryAction == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
static_assert(NVML_GPU_RECOVERY_ACTION_NODE_REBOOT == 2 && NVML_GPU_RECOVERY_ACTION_DRAIN_P2P == 3);
static_assert(kLinkErrorFields[0] == NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL &&
              kLinkErrorFields[1] == NVML_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL &&
              kLinkErrorFields[2] == NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL &&
              kLinkErrorFields[3] == NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL &&
              kLinkErrorFields[4] == NVML_FI_DEV_PCIE_REPLAY_COUNTER);
