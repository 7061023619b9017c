// Back-projects scans into a volume.
#include <math.h>
#include <mpi.h>
#include <stdlib.h>

static double filter(long n) {
  double x = 1;
  for (long i = 0; i < n; i++) x = sqrt(x + i);
  return x;
}

static void back_project(size_t bytes) {
  volatile char* slab = calloc(bytes, 1);
  for (size_t i = 0; i < bytes; i += 4096) slab[i] = 1;
  free((void*)slab);
}

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 65; step++) {
    double v = filter(1200000);
    back_project(rank == 1 ? 64 << 20 : 1 << 20);
    MPI_Allreduce(MPI_IN_PLACE, &v, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
