/* sonde's C API. Link with -lsonde, statically too; nothing else is needed at run time. */
#ifndef SONDE_SONDE_H
#define SONDE_SONDE_H

#include <stddef.h>
#include <stdint.h>

#include "device.h"
#include "trace.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Why the last call that failed on this thread did. */
const char* sonde_error(void);

/* This process's rank by its launcher's variables, or -1. It works before MPI_Init. */
int sonde_rank(void);

/* ---- Stacks. These need no set-up, and may be called from signal handlers. ---- */

/* Stores up to `capacity` return addresses, the innermost first, and returns their number. */
int sonde_backtrace(uint64_t* addresses, int capacity);

/* Writes a line for each frame, with function, file and line, into `text`, and returns its length.
 * The names are looked up in a child process, so a corrupt heap does no harm. If that fails, the
 * lines have modules and offsets. */
size_t sonde_format_stack(const uint64_t* addresses, int count, char* text, size_t size);

/* Has `handler` called, with the stack of the interrupted thread, whenever `signal` arrives. After
 * a fault or an abort, the signal then takes its earlier course. After any other, the program goes
 * on, and a sleep or poll is not cut short. Returns 0, or -1 for a signal that cannot be caught. */
typedef void sonde_stack_handler(int signal, const uint64_t* addresses, int count);
int sonde_on_signal(int signal, sonde_stack_handler* handler);

/* ---- Sampling. All threads' CPU time is sampled, by SIGPROF, SONDE_RATE times a second (default
 * 1000). Up to 32 profiles can exist, and their running times may overlap. ---- */

typedef struct sonde_profile sonde_profile;

/* NULL on failure. */
sonde_profile* sonde_profile_create(void);
void sonde_profile_destroy(sonde_profile* profile);

/* Both are cheap enough for every step of a loop. */
void sonde_profile_start(sonde_profile* profile);
void sonde_profile_stop(sonde_profile* profile);

/* The samples so far, as the content of a file that `sonde profile` reads. It is valid until the
 * next call for this profile. `rank` is -1 outside a parallel job. NULL on failure. */
const void* sonde_profile_data(sonde_profile* profile, int rank, size_t* size);

/* ---- Reports. They merge the data of any number of ranks. Each int result is 0 or -1. ---- */

typedef struct sonde_report sonde_report;

typedef enum {
  SONDE_TEXT,   /* As `sonde profile` prints it. */
  SONDE_DOT,    /* The call graph, for Graphviz. */
  SONDE_FOLDED, /* Folded stacks. */
  SONDE_SWLU    /* The layout of swlu_prof.txt. */
} sonde_format;

sonde_report* sonde_report_create(void);
void sonde_report_destroy(sonde_report* report);

/* Nothing can be added after the first write. */
int sonde_report_add(sonde_report* report, const void* data, size_t size);
int sonde_report_write(sonde_report* report, sonde_format format, const char* path);

/* After a write: what its reader should know, such as that there are too few samples. One line
 * each, and empty if there is nothing. */
const char* sonde_report_warnings(const sonde_report* report);

#ifdef __cplusplus
}
#endif

#endif
