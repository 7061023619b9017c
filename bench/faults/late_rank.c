// Healthy: one rank keeps the others waiting in silence for some seconds.
#include <unistd.h>

#include "world.h"

int main(void) {
  join_world();
  int table = 0;
  say("waiting for the table of rank", 2);
  if (rank == 2) sleep(6);
  MPI_Bcast(&table, 1, MPI_INT, 2, MPI_COMM_WORLD);
  MPI_Finalize();
  say("finished", 0);
}
