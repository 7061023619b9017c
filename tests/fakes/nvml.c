// Four GPUs. The first two have two NVLinks to each other, and the others three to a switch.
#include <stdint.h>
#include <stdlib.h>

#include "devices.h"

enum {
  kUnsupported = 3,
  kNoPermission = 4,
  kDriverNotLoaded = 9,
  kTimeout = 10,
  kLost = 15,
  kResetRequired = 16
};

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

typedef struct {
  unsigned field, scope;
  int64_t times[2];
  int type, status;
  uint64_t value;
} Field;

static const unsigned kBuses[] = {0x03, 0x04, 0x41, 0x81};

static int state(long gpu) {
  hang_if_told(gpu);
  if (has("stuck", gpu)) return kResetRequired;
  return has("lost", gpu) ? kLost : has("bare", gpu) ? kUnsupported : 0;
}

#define GIVE(target, value) (*(target) = (value), state(gpu))

int nvmlInit_v2(void) { return has("unloaded", 0) ? kDriverNotLoaded : 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return *count = 4, 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long* gpu) {
  return *gpu = index, has("barred", index) ? kNoPermission : 0;
}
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
  return GIVE(degrees, has("hot", gpu) ? 91 : has("warm", gpu) ? 70 : 40 + gpu + sensor);
}
int nvmlDeviceGetTemperatureThreshold(long gpu, int kind, unsigned* degrees) {
  return GIVE(degrees, kind == 0 ? 92 : 89);
}
int nvmlDeviceGetPowerUsage(long gpu, unsigned* milliwatts) { return GIVE(milliwatts, 61250); }
int nvmlDeviceGetEnforcedPowerLimit(long gpu, unsigned* limit) { return GIVE(limit, 400000); }
int nvmlDeviceGetClockInfo(long gpu, int kind, unsigned* mhz) {
  return GIVE(mhz, kind != 1 ? 1215 : has("slow", gpu) ? 600 : 1095);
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
int nvmlDeviceGetCurrentClocksThrottleReasons(long gpu, uint64_t* reasons) {
  return GIVE(reasons, 0x4 | (has("thermal", gpu) ? 0x48 : 0) | (has("brake", gpu) ? 0x88 : 0));
}
int nvmlDeviceGetMigMode(long gpu, unsigned* mode, unsigned* pending) {
  return GIVE(mode, *pending = has("mig", gpu));
}
// Of a 32-bit value's place, the other half is not cleared.
int nvmlDeviceGetFieldValues(long gpu, int count, Field* fields) {
  for (Field* one = fields; one < fields + count; ++one) {
    one->status = one->field == 230 || one->field == 94 || one->field == 38 ? 0 : kUnsupported;
    one->type = one->field == 38 ? 3 : 1;
    one->value = one->field == 38 ? 500ULL * has("noisy", gpu) : 7ULL << 32;
    one->value += one->field == 230 ? 2 * has("reboot", gpu) : 1;
  }
  return state(gpu);
}
int nvmlEventSetCreate(long** set) { return *set = malloc(sizeof(long)), 0; }
int nvmlDeviceRegisterEvents(long gpu, uint64_t types, long* set) {
  return types == 8 ? GIVE(set, gpu) : kUnsupported;
}
// The file "xid31-2" is an event of GPU 2. They come in the order of their numbers.
int nvmlEventSetWait_v2(const long* set, uint64_t* event, unsigned milliseconds) {
  for (int xid = 1; xid < 128; ++xid) {
    char name[64];
    snprintf(name, sizeof name, "xid%d-%ld", xid, *set);
    if (unlink(name) == 0) return event[0] = *set, event[1] = 8, event[2] = xid, 0;
  }
  return usleep(milliseconds * 1000), kTimeout;
}
int nvmlDeviceSetGpuLockedClocks(long gpu, unsigned least, unsigned most) {
  return has("denied", gpu) ? kNoPermission : note_change("lock", gpu, least == most ? most : 0);
}
