// Pretends to couple an atmosphere and an ice model through a private duplicate of the world.
#include <mpi.h>
#include <stdio.h>
int main(int c, char** v) {
  int me;
  double flux[8] = {0};
  MPI_Comm cpl, model;
  MPI_Init(&c, &v);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_dup(MPI_COMM_WORLD, &cpl);
  MPI_Comm_set_name(cpl, "coupler");
  MPI_Comm_split(MPI_COMM_WORLD, me / 2, me, &model);
  for (int t = 0; t < 4; t++) {
    printf("step %d\n", t);
    fflush(stdout);
    if (me == 2 && t != 2) MPI_Send(flux, 8, MPI_DOUBLE, 0, 40, cpl);
    if (me == 2 && t == 2)                                   /* a restart step */
      MPI_Send(flux, 8, MPI_DOUBLE, 0, 40, MPI_COMM_WORLD);  // @mark
    if (me == 0) MPI_Recv(flux, 8, MPI_DOUBLE, 2, 40, cpl, MPI_STATUS_IGNORE);
    MPI_Bcast(flux, 8, MPI_DOUBLE, 0, model);
    MPI_Barrier(cpl);
  }
  MPI_Finalize();
}
