// Pretends to do a pencil FFT on a 2x2 process grid with row and column communicators.
#include <mpi.h>

#include <cstdio>
#include <vector>
struct Grid {
  MPI_Comm row, col;
  int me;
};
int main(int c, char** v) {
  Grid g;
  MPI_Init(&c, &v);
  MPI_Comm_rank(MPI_COMM_WORLD, &g.me);
  MPI_Comm_split(MPI_COMM_WORLD, g.me / 2, g.me, &g.row);
  MPI_Comm_split(MPI_COMM_WORLD, g.me % 2, g.me, &g.col);
  std::vector<double> a(64), b(64);
  for (int t = 0; t < 5; t++) {
    printf("step %d\n", t);
    fflush(stdout);
    bool has_nyquist = g.me == 3 && t == 2;
    if (has_nyquist)
      MPI_Alltoall(a.data(), 32, MPI_DOUBLE, b.data(), 32, MPI_DOUBLE, g.col);  // @mark
    else
      MPI_Alltoall(b.data(), 32, MPI_DOUBLE, a.data(), 32, MPI_DOUBLE, g.row);
    MPI_Allreduce(MPI_IN_PLACE, a.data(), 1, MPI_DOUBLE, MPI_MAX, g.col);
  }
  MPI_Finalize();
}
