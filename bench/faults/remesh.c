// Pretends to remesh, and to build a communicator of the ranks that still own cells.
#include <mpi.h>
#include <stdio.h>
int main(int c, char** v) {
  int me, total;
  MPI_Init(&c, &v);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  for (int t = 0; t < 4; t++) {
    printf("step %d\n", t);
    fflush(stdout);
    int cells = (me == 0 && t == 2) ? 0 : 10;
    if (cells) {  // @mark
      MPI_Comm active;
      MPI_Comm_split(MPI_COMM_WORLD, 0, me, &active);
      MPI_Allreduce(&cells, &total, 1, MPI_INT, MPI_SUM, active);
      MPI_Comm_free(&active);
    }
    MPI_Allreduce(&cells, &total, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);  // @mark
  }
  MPI_Finalize();
}
