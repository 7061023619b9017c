/* SWLU's interface. Link with -lswlu, or with -lswlu_mpi in an MPI program. */
#ifndef SWLU_H
#define SWLU_H

#include <stdint.h>

#if !defined(MPI_VERSION) && defined(__has_include)
#if __has_include(<mpi.h>)
#include <mpi.h>
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The instance, from 0 to 31, that the four swlu_prof_* calls work on. */
extern int swlu_prof_index;

/* If not 0 at swlu_prof_init, the instance is reduced over swlu_prof_comm. */
extern int swlu_prof_set_mpi;
#ifdef MPI_VERSION
extern MPI_Comm swlu_prof_comm;
#endif

/* If not 0 at swlu_prof_print, each rank also writes files of its own. */
extern int swlu_prof_print_every;

void swlu_prof_init(void); /* After MPI_Init. */
void swlu_prof_start(void);
void swlu_prof_stop(void);
void swlu_prof_print(void); /* By all ranks, before MPI_Finalize. */

/* Deprecated names of the same. */
void samprof_init(void);
void samprof_start(void);
void samprof_stop(void);
void samprof_print(void);

/* No symbol file is needed. This only checks that the program's functions can be named. */
void swlu_build_symtable(void);

/* Takes the crash signals back from handlers that were installed since the program started. */
void swlu_debug_init(void);

/* As backtrace() of <execinfo.h>. */
int swlu_backtrace(uint64_t* func_ptr, int depth);

#ifdef __cplusplus
}
#endif

#endif
