// Four GPUs. The first two have two NVLinks to each other, and the others three to a switch.
#include <stdint.h>

#include "devices.h"

enum { kUnsupported = 3, kNoPermission = 4, kDriverNotLoaded = 9, kLost = 15 };

typedef struct {
  char legacy[16];
  unsigned domain, bus, device, ids, subsystem;
  char bus_id[32];
} Pci;

typedef struct {
  unsigned pid;
  uint64_t memory;
  unsigned instances[2];
} Process;

static const unsigned kBuses[] = {0x03, 0x04, 0x41, 0x81};

static int state(long gpu) {
  hang_if_told(gpu);
  return has("lost", gpu) ? kLost : has("bare", gpu) ? kUnsupported : 0;
}

#define GIVE(target, value) (*(target) = (value), state(gpu))

int nvmlInit_v2(void) { return has("unloaded", 0) ? kDriverNotLoaded : 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return *count = 4, 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long* gpu) { return *gpu = index, 0; }
int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  return snprintf(text, size, "580.65"), 0;
}
int nvmlDeviceGetName(long gpu, char* text, unsigned size) {
  return snprintf(text, size, has("odd", gpu) ? "=A\"1,\\\x1b[2J" : "NVIDIA A100"), 0;
}
int nvmlDeviceGetSerial(long gpu, char* text, unsigned size) {
  return snprintf(text, size, "132000%ld", gpu), state(gpu);
}
int nvmlDeviceGetPciInfo_v3(long gpu, Pci* pci) {
  return *pci = (Pci){.bus = kBuses[gpu], .ids = 0x20b010de}, 0;
}
int nvmlDeviceGetMemoryInfo(long gpu, uint64_t* sizes) {
  sizes[0] = 40960ULL << 20;
  return GIVE(&sizes[2], (has("full", gpu) ? 40900ULL : 8192ULL) << 20);
}
int nvmlDeviceGetUtilizationRates(long gpu, unsigned* rates) {
  return GIVE(rates, has("idle", gpu) ? 0 : 90 + gpu);
}
int nvmlDeviceGetTemperature(long gpu, int sensor, unsigned* degrees) {
  return GIVE(degrees, has("hot", gpu) ? 91 : 40 + gpu + sensor);
}
int nvmlDeviceGetTemperatureThreshold(long gpu, int kind, unsigned* degrees) {
  return GIVE(degrees, kind == 0 ? 92 : 89);
}
int nvmlDeviceGetPowerUsage(long gpu, unsigned* milliwatts) { return GIVE(milliwatts, 61250); }
int nvmlDeviceGetEnforcedPowerLimit(long gpu, unsigned* limit) { return GIVE(limit, 400000); }
int nvmlDeviceGetClockInfo(long gpu, int kind, unsigned* mhz) {
  return GIVE(mhz, kind == 1 ? 1095 : 1215);
}
int nvmlDeviceGetMaxClockInfo(long gpu, int kind, unsigned* mhz) {
  return GIVE(mhz, kind == 1 ? 1410 : 1215);
}
int nvmlDeviceGetTotalEccErrors(long gpu, int kind, int counter, uint64_t* count) {
  return GIVE(count, kind == 1 && counter == 0 && has("ecc", gpu) ? 2 : 0);
}
int nvmlDeviceGetComputeRunningProcesses_v3(long gpu, unsigned* count, Process* processes) {
  processes[0] = (Process){.pid = getppid(), .memory = 3 << 20};
  return GIVE(count, has("busy", gpu));
}
int nvmlDeviceGetNvLinkState(long gpu, unsigned link, int* is_active) {
  return GIVE(is_active, link < (gpu < 2 ? 2 : 3));
}
int nvmlDeviceGetNvLinkRemoteDeviceType(long gpu, unsigned link, int* type) {
  return (void)link, GIVE(type, gpu < 2 ? 0 : 2);
}
int nvmlDeviceGetNvLinkRemotePciInfo_v2(long gpu, unsigned link, Pci* pci) {
  return (void)link, nvmlDeviceGetPciInfo_v3(gpu ^ 1, pci);
}
int nvmlDeviceSetGpuLockedClocks(long gpu, unsigned least, unsigned most) {
  return has("denied", gpu) ? kNoPermission : note_change("lock", gpu, least == most ? most : 0);
}
