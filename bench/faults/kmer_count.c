// Pretends to count k-mers in a distributed table with one-sided updates between fences.
#include <mpi.h>
#include <stdio.h>
int main(int c, char** v) {
  int me, n, one = 1, *table;
  MPI_Win w;
  MPI_Init(&c, &v);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &n);
  MPI_Win_allocate(64, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &table, &w);
  for (int t = 0; t < 4; t++) {
    printf("step %d\n", t);
    fflush(stdout);
    int reads = (me == 3 && t == 2) ? 0 : 5, total;
    if (reads) {  // @mark
      MPI_Win_fence(0, w);
      MPI_Accumulate(&one, 1, MPI_INT, (me + 1) % n, 0, 1, MPI_INT, MPI_SUM, w);
      MPI_Win_fence(0, w);
    }
    MPI_Allreduce(&reads, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);  // @mark
  }
  MPI_Win_free(&w);
  MPI_Finalize();
}
