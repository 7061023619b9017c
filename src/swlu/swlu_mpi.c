/* The only part of SWLU that depends on an MPI library's ABI. For another MPI than the one that
 * libswlu_mpi.a was built for, compile this file with the program and link with -lswlu. */
#include <limits.h>
#include <mpi.h>
#include <stdlib.h>

#include "swlu_team.h"

extern int swlu_prof_set_mpi;
MPI_Comm swlu_prof_comm = MPI_COMM_WORLD;
int swlu_prof_fortran_comm = INT_MIN;

/* Copies, so that no message of ours can match a receive of the program's. */
static MPI_Comm teams[SWLU_INSTANCES];
static int has_team[SWLU_INSTANCES];

static int is_running(void) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started && !ended;
}

const char* swlu_team_join(int instance) {
  MPI_Comm chosen = swlu_prof_set_mpi ? swlu_prof_comm : MPI_COMM_WORLD;
  if (!is_running()) return "it must come after MPI_Init; each rank will write files of its own";
  if (swlu_prof_set_mpi && swlu_prof_fortran_comm != INT_MIN)
    chosen = MPI_Comm_f2c(swlu_prof_fortran_comm);
  if (has_team[instance]) MPI_Comm_free(&teams[instance]);
  has_team[instance] =
      chosen != MPI_COMM_NULL && MPI_Comm_dup(chosen, &teams[instance]) == MPI_SUCCESS;
  return has_team[instance]
             ? NULL
             : "swlu_prof_comm is no communicator; this rank will write files of its own";
}

int swlu_team_world_rank(void) {
  int rank = -1;
  if (is_running()) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

/* One rank at a time, so that the first never holds more than one rank's data. */
int swlu_team_gather(int instance, const void* data, size_t size, swlu_take* take, void* context) {
  int rank = 0;
  int ranks = 1;
  if (has_team[instance] && is_running()) {
    MPI_Comm_rank(teams[instance], &rank);
    MPI_Comm_size(teams[instance], &ranks);
  }
  if (rank != 0) {
    MPI_Ssend(data, size > INT_MAX ? 0 : (int)size, MPI_BYTE, 0, 0, teams[instance]);
    return 0;
  }
  take(context, data, size);
  for (int other = 1; other < ranks; ++other) {
    MPI_Status status;
    int count = 0;
    MPI_Probe(other, 0, teams[instance], &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    void* buffer = malloc((size_t)count + 1);
    MPI_Recv(buffer, count, MPI_BYTE, other, 0, teams[instance], MPI_STATUS_IGNORE);
    take(context, buffer, (size_t)count);
    free(buffer);
  }
  return 1;
}
