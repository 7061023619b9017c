// Stacks spectra in a scratch buffer.
#include <math.h>
#include <mpi.h>

#include <vector>

static double calibrate(long n) {
  double x = 1;
  for (long i = 0; i < n; i++) x = sqrt(x + i);
  return x;
}

static double stack_spectra(size_t n) {
  std::vector<double> scratch(n, 1.0);
  return scratch[n / 2];
}

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 70; step++) {
    double v = calibrate(500000);
    v += stack_spectra(6000000);
    MPI_Allreduce(MPI_IN_PLACE, &v, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
