// Flow round an airfoil; one rank holds the boundary layer.
#include <math.h>
#include <mpi.h>

static double fluxes(long n) {
  double x = 1;
  for (long i = 0; i < n; i++) x = sqrt(x + i);
  return x;
}

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 120; step++) {
    double v = fluxes(rank == 0 ? 3000000 : 2000000);
    double edge;
    MPI_Sendrecv(&v, 1, MPI_DOUBLE, 1 - rank, 0, &edge, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
  return 0;
}
