/* All that SWLU needs of MPI. swlu_serial.c is the same for a single process. */
#ifndef SWLU_TEAM_H
#define SWLU_TEAM_H

#include <stddef.h>

enum { SWLU_INSTANCES = 32 };

/* Notes which ranks an instance is for. Returns NULL, or why they cannot be had. */
const char* swlu_team_join(int instance);

/* In MPI_COMM_WORLD; -1 without MPI or outside its lifetime. */
int swlu_team_world_rank(void);

/* Every rank of the instance gives its data, and the first one has `take` called for each. Returns
 * whether this rank is that one. Without MPI, each rank is. */
typedef void swlu_take(void* context, const void* data, size_t size);
int swlu_team_gather(int instance, const void* data, size_t size, swlu_take* take, void* context);

#endif
