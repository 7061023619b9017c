// Rank 0 complains and goes on. Rank 2 lacks its part of the mesh, and exits.
#include <stdlib.h>

#include "world.h"

int main(void) {
  join_world();
  if (rank == 0) fputs("ERROR: cannot lock pages: Cannot allocate memory; continuing\n", stderr);
  MPI_Barrier(MPI_COMM_WORLD);
  char path[32];
  snprintf(path, sizeof path, "mesh.%d", rank);
  FILE* file = fopen(path, "r");  // @missing
  if (file == NULL) {
    perror(path);
    exit(2);  // @missing
  }
  fclose(file);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
