// Rank r works for r + 1 tenths of a second. With -DSWLU it profiles itself; an argument then adds
// an instance for each half of the ranks.
#include <mpi.h>

#include "burn.h"
#ifdef SWLU
#include <swlu.h>
#endif

KEEP void work(int rank) { burn(0.1 * (rank + 1)); }
KEEP void even(int rank) { burn(0.1 * (4 - rank)); }

int main(int argc, char** argv) {
  int rank = 0;
#ifdef SWLU
  if (argc > 1 && argv[1][0] == 'e') swlu_prof_init();
#endif
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#ifdef SWLU
  if (argc > 1 && argv[1][0] == 'h') {
    swlu_prof_index = swlu_prof_set_mpi = swlu_prof_print_every = 1;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &swlu_prof_comm);
  }
  if (argc < 2 || argv[1][0] != 'e') swlu_prof_init();
  swlu_prof_start();
  work(rank);
  even(rank);
  swlu_prof_stop();
  swlu_prof_print();
#else
  work(rank);
  MPI_Barrier(MPI_COMM_WORLD);
#endif
  return MPI_Finalize();
}
