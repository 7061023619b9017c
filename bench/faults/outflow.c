// The last rank has no right neighbour, and so no ghost cells, but reads them.
#include <stdlib.h>

#include "world.h"

__attribute__((noinline)) double flux(double edge, const double* ghosts) {
  return ghosts[1] - edge;  // @ghost
}

int main(void) {
  join_world();
  double* ghosts = rank + 1 < size ? (double*)calloc(2, sizeof(double)) : NULL;
  double total = 1;
  for (int step = 0; step < 6; ++step) {
    say("step", step);
    if (step >= 3) total += flux(total, ghosts);
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
