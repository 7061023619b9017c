// The part of NVML that sonde calls. A test compares it with NVIDIA's own header.
#pragma once

#include "devices/backend.h"

namespace sonde::devices::nvml {

using Handle = void*;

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

constexpr int kNoPermission = 4, kDriverNotLoaded = 9, kGpuIsLost = 15;
constexpr int kSmClock = 1, kMemoryClock = 2;
constexpr int kCoreSensor = 0, kShutdownThreshold = 0, kSlowdownThreshold = 1;
constexpr int kCorrected = 0, kUncorrected = 1, kSinceDriverLoad = 0;
constexpr int kRemoteIsSwitch = 2;
constexpr unsigned kMostLinks = 36;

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
  X(nvmlDeviceSetGpuLockedClocks, Handle, unsigned, unsigned)

SONDE_NVML_CALLS(SONDE_LIBRARY_CALL)

}  // namespace sonde::devices::nvml
