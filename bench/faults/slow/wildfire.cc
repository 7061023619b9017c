// Spreads a fire front over four tiles.
#include <math.h>
#include <mpi.h>

namespace fire {
static double spread(long n) {
  double x = 1;
  for (long i = 0; i < n; i++) x = sqrt(x + i);
  return x;
}
}  // namespace fire

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 80; step++) {
    long burning = rank >= 2 ? 3200000 : 800000;
    double v = fire::spread(burning);
    MPI_Allreduce(MPI_IN_PLACE, &v, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
