/* What a program or a device's runtime tells `sonde trace record`. Link with -lsonde. In a program
 * that is not being traced, each call returns at once. Any event may be NULL. */
#ifndef SONDE_TRACE_H
#define SONDE_TRACE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- For programs. Ranges nest within a thread. ---- */

void sonde_range_push(const char* name);
void sonde_range_pop(void);
void sonde_mark(const char* name);

/* Once in each step of the main loop. Any `sonde run` then knows the steps, traced or not. */
void sonde_step(void);

/* ---- For runtimes. ---- */

typedef struct sonde_event sonde_event;

typedef enum { SONDE_TO_DEVICE = 1, SONDE_TO_HOST = 2, SONDE_ON_DEVICE = 3 } sonde_direction;

/* Around a call of the runtime's API, on one thread. */
sonde_event* sonde_call_begin(const char* name);
void sonde_call_end(sonde_event* call);

/* Work that `call` gives to a device. Until sonde_work_end, from any thread, it is unfinished. */
sonde_event* sonde_kernel_begin(sonde_event* call, const char* name, int device, int stream);
sonde_event* sonde_copy_begin(sonde_event* call, sonde_direction direction, int64_t bytes,
                              int device, int stream);
void sonde_work_end(sonde_event* work, int has_failed);

/* Before its sonde_work_end: one core's share of a kernel. `counters` is a JSON object, whose keys
 * docs/counters.md lists, or NULL. Core -1 stands for all. The times are CLOCK_MONOTONIC's. */
void sonde_core_ran(sonde_event* kernel, int core, int64_t start_ns, int64_t end_ns,
                    const char* counters);

#ifdef __cplusplus
}
#endif

#endif
