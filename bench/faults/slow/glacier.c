// Ice flow on strips of a glacier.
#include <math.h>
#include <mpi.h>

static double ice_stress(long n) {
  double x = 1;
  for (long i = 0; i < n; i++) x = sqrt(x + i);
  return x;
}

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 110; step++) {
    long cells = rank == 1 ? 3000000 : 2500000;
    double v = ice_stress(cells);
    MPI_Allreduce(MPI_IN_PLACE, &v, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
