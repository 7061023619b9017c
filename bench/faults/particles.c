// The rank that runs out of particles frees their array, and does so again at the next step.
#include <stdlib.h>

#include "world.h"

int main(void) {
  join_world();
  double* volatile positions = malloc(32 * sizeof(double));
  for (int step = 0; step < 6; ++step) {
    int count = rank == 1 ? 3 - step : 32;
    say("step", step);
    if (count <= 0) free(positions);  // @free
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
