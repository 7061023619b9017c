// Anneals an alloy, with an occasional checkpoint.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static char state[1 << 20];

static double anneal(long n) {
  double x = 1;
  for (long i = 0; i < n; i++) x = sqrt(x + i);
  return x;
}

static void checkpoint(int rank) {
  char name[32];
  snprintf(name, sizeof name, "state.%d.dat", rank);
  FILE* out = fopen(name, "w");
  fwrite(state, 1, sizeof state, out);
  fsync(fileno(out));
  fclose(out);
}

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 120; step++) {
    double v = anneal(3000000);
    if (step % 30 == 29) checkpoint(rank);
    MPI_Allreduce(MPI_IN_PLACE, &v, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
