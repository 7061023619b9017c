// Each rank decides from its own load whether to rebalance, and only one does.
#include "world.h"

int main(void) {
  join_world();
  int loads[64];
  for (int step = 0; step < 5; ++step) {
    int load = rank == 1 ? 100 + 20 * step : 100;
    say("step", step);
    if (load > 150) {
      MPI_Allgather(&load, 1, MPI_INT, loads, 1, MPI_INT, MPI_COMM_WORLD);  // @alone
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
