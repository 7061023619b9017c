/* What a device's runtime tells `sonde gdb`. Link with -lsonde. examples/npu shows the use of each.
 *
 * The device's start-up code takes part by defining these symbols. It needs no library.
 *   sonde_core_done    Each core passes it when its share of the kernel has returned.
 *   sonde_device_done  The last core passes it, before the device stops answering the debugger.
 *   sonde_core_fault   A core passes it after a trap. Its caller's frame is the one that trapped.
 */
#ifndef SONDE_DEVICE_H
#define SONDE_DEVICE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The debugger reads this from outside, so each member is 8 bytes and their order is fixed. */
typedef struct sonde_launch {
  const char* kernel;
  const char* stub;  /* Where the device's GDB stub listens: a socket's path, or HOST:PORT. */
  const void* image; /* The device's ELF file. */
  uint64_t image_size;
  int64_t device;
  int64_t cores_per_cluster;
  /* Set by sonde_launch_begin. */
  uint64_t serial;
  struct sonde_launch* next;
} sonde_launch;

/* Whether a debugger will connect to the next launch. If so, the cores must start halted. */
int sonde_debugger_is_waiting(void);

/* From when the stub listens until the kernel has ended. `launch` must live that long. */
void sonde_launch_begin(sonde_launch* launch);
void sonde_launch_end(sonde_launch* launch);

/* Says on stderr that a core trapped at `pc`, with its function and source line. */
void sonde_report_trap(const sonde_launch* launch, int core, uint64_t pc, const char* reason);

#ifdef __cplusplus
}
#endif

#endif
