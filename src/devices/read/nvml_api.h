// The part of NVML that sonde calls. A test compares it with NVIDIA's own header.
#pragma once

#include "devices/read/backend.h"

namespace sonde::devices::nvml {

using Handle = void*;
using EventSet = struct Events*;

struct PciInfo {
  char legacy_bus_id[16];
  unsigned domain, bus, device, ids, subsystem_ids;
  char bus_id[32];
};

struct Memory {
  uint64_t total, free, used;
};

// Its `used` leaves out what the driver reserves, as nvidia-smi does.
struct Memory2 {
  unsigned version = sizeof(Memory2) | 2 << 24;
  uint64_t total = 0, reserved = 0, free = 0, used = 0;
};

struct Utilization {
  unsigned gpu, memory;
};

struct Process {
  unsigned pid;
  uint64_t memory;
  unsigned gpu_instance, compute_instance;
};

struct FieldValue {
  unsigned field = 0, scope = 0;
  int64_t time = 0, latency = 0;
  int type = 0, status = -1;
  uint64_t bits = 0;
};

struct Event {
  Handle device;
  uint64_t type, data;
  unsigned gpu_instance, compute_instance;
};

constexpr int kNoPermission = 4, kDriverNotLoaded = 9, kGpuIsLost = 15, kResetRequired = 16;
constexpr int kSmClock = 1, kMemoryClock = 2;
constexpr int kCoreSensor = 0, kShutdownThreshold = 0, kSlowdownThreshold = 1;
constexpr int kCorrected = 0, kUncorrected = 1, kSinceDriverLoad = 0;
constexpr int kRemoteIsSwitch = 2;
constexpr unsigned kMostLinks = 36;
constexpr uint64_t kXidEvent = 0x8;
constexpr uint64_t kPowerCap = 0x4, kThermal = 0x20 | 0x40, kHardwareSlowdown = 0x8 | 0x80;
constexpr int kUnsignedInt = 1, kUnsignedLong = 2, kUnsignedLongLong = 3;
constexpr unsigned kRecoveryAction = 230;
// NVLink's two kinds of CRC error, its replays and recoveries, and PCIe's replays.
constexpr unsigned kLinkErrorFields[] = {38, 45, 52, 59, 94};

#define SONDE_NVML_CALLS(X)                                                \
  X(nvmlInit_v2)                                                           \
  X(nvmlSystemGetDriverVersion, char*, unsigned)                           \
  X(nvmlDeviceGetCount_v2, unsigned*)                                      \
  X(nvmlDeviceGetHandleByIndex_v2, unsigned, Handle*)                      \
  X(nvmlDeviceGetName, Handle, char*, unsigned)                            \
  X(nvmlDeviceGetSerial, Handle, char*, unsigned)                          \
  X(nvmlDeviceGetUUID, Handle, char*, unsigned)                            \
  X(nvmlDeviceGetVbiosVersion, Handle, char*, unsigned)                    \
  X(nvmlDeviceGetPciInfo_v3, Handle, PciInfo*)                             \
  X(nvmlDeviceGetCurrPcieLinkWidth, Handle, unsigned*)                     \
  X(nvmlDeviceGetMaxPcieLinkWidth, Handle, unsigned*)                      \
  X(nvmlDeviceGetMemoryInfo, Handle, Memory*)                              \
  X(nvmlDeviceGetMemoryInfo_v2, Handle, Memory2*)                          \
  X(nvmlDeviceGetUtilizationRates, Handle, Utilization*)                   \
  X(nvmlDeviceGetTemperature, Handle, int, unsigned*)                      \
  X(nvmlDeviceGetTemperatureThreshold, Handle, int, unsigned*)             \
  X(nvmlDeviceGetPowerUsage, Handle, unsigned*)                            \
  X(nvmlDeviceGetEnforcedPowerLimit, Handle, unsigned*)                    \
  X(nvmlDeviceGetClockInfo, Handle, int, unsigned*)                        \
  X(nvmlDeviceGetMaxClockInfo, Handle, int, unsigned*)                     \
  X(nvmlDeviceGetTotalEccErrors, Handle, int, int, uint64_t*)              \
  X(nvmlDeviceGetComputeRunningProcesses_v3, Handle, unsigned*, Process*)  \
  X(nvmlDeviceGetGraphicsRunningProcesses_v3, Handle, unsigned*, Process*) \
  X(nvmlDeviceGetNvLinkState, Handle, unsigned, int*)                      \
  X(nvmlDeviceGetNvLinkRemoteDeviceType, Handle, unsigned, int*)           \
  X(nvmlDeviceGetNvLinkRemotePciInfo_v2, Handle, unsigned, PciInfo*)       \
  X(nvmlDeviceGetCurrentClocksEventReasons, Handle, uint64_t*)             \
  X(nvmlDeviceGetCurrentClocksThrottleReasons, Handle, uint64_t*)          \
  X(nvmlDeviceGetMigMode, Handle, unsigned*, unsigned*)                    \
  X(nvmlDeviceGetFieldValues, Handle, int, FieldValue*)                    \
  X(nvmlEventSetCreate, EventSet*)                                         \
  X(nvmlDeviceRegisterEvents, Handle, uint64_t, EventSet)                  \
  X(nvmlEventSetWait_v2, EventSet, Event*, unsigned)                       \
  X(nvmlDeviceSetGpuLockedClocks, Handle, unsigned, unsigned)

SONDE_NVML_CALLS(SONDE_LIBRARY_CALL)

}  // namespace sonde::devices::nvml
