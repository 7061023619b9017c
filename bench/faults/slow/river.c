// Routes water down the reaches of a river.
#include <math.h>
#include <mpi.h>

static double route(long n) {
  double x = 1;
  for (long i = 0; i < n; i++) x = sqrt(x + i);
  return x;
}

static double sweep(int rank) {
  double inflow = 0;
  if (rank > 0) MPI_Recv(&inflow, 1, MPI_DOUBLE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  inflow += route(1500000);
  if (rank < 2) MPI_Send(&inflow, 1, MPI_DOUBLE, rank + 1, 0, MPI_COMM_WORLD);
  return inflow;
}

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 80; step++) {
    double v = sweep(rank);
    MPI_Allreduce(MPI_IN_PLACE, &v, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
