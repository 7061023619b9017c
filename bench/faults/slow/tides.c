// Tide model that polls a gauge for its boundary values.
#include <math.h>
#include <mpi.h>
#include <unistd.h>

static double advance(long n) {
  double x = 1;
  for (long i = 0; i < n; i++) x = sqrt(x + i);
  return x;
}

static void poll_gauge(void) { usleep(25000); }

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 80; step++) {
    if (rank == 2) poll_gauge();
    double v = advance(1000000);
    MPI_Allreduce(MPI_IN_PLACE, &v, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
