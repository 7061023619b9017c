// Pretends to write galaxy catalogue snapshots with collective MPI-IO.
#include <mpi.h>
#include <stdio.h>
int main(int c, char** v) {
  int me;
  double halos[100] = {0};
  MPI_File f;
  MPI_Init(&c, &v);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  for (int t = 0; t < 4; t++) {
    printf("step %d\n", t);
    fflush(stdout);
    int count = (me == 1 && t == 2) ? 0 : 100;
    MPI_File_open(MPI_COMM_WORLD, "catalogue.bin", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &f);
    if (count > 0)  // @mark
      MPI_File_write_at_all(f, me * 800, halos, count, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_close(&f);  // @mark
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
